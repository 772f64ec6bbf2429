# SPDX-License-Identifier: GPL-2.0-only
# The kernel packages of Fedora and the RHEL family.
#
# dkms requires FLAVOUR-devel-matched, which requires FLAVOUR-core of its own version. Left to
# itself dnf takes the newest, and so installs a kernel without most of its modules.

dnf_headers_for() {
	kernel_package headers "$1"
}

# installed_kernel_versions FLAVOUR
installed_kernel_versions() {
	installed_versions "$1-core" | cut -d' ' -f2
}

# A guess for the plan, which is made without dnf's lists. match_flavour replaces it with a version
# that is on offer.
dnf_tracking_headers() {
	set -- "$(kernel_package kernel "${kernels##* }")" "$(kernel_package headers "${kernels##* }")"
	held=$(installed_kernel_versions "$1" | newest)
	[ "$1" = kernel-uek ] || is_installed "$1-devel-matched" ||
		echo "$1-devel-matched-${held:-${2#"$1"-devel-}}"
}

dnf_offered_releases() {
	dnf repoquery --assumeyes --quiet --queryformat '%{version}-%{release}\n' "$1" 2>>"$log"
}

# whole_kernel FLAVOUR VERSION: prints the same parts as the installed kernels have
whole_kernel() {
	lines "$installed $1 $1-core $1-modules" |
		grep -Ex "$1(-core|-modules(-core|-extra|-internal)?|-uki-virt)?" | sed "s/\$/-$2/"
}

# Adds to $missing what keeps the headers of a flavour in step with its kernels.
match_flavour() {
	offered=$(dnf_offered_releases "$1-devel-matched")
	[ -n "$offered" ] || return 0
	match=$(lines "$(in_both "$offered" "$(installed_kernel_versions "$1")")" | newest)
	if [ -z "$match" ]; then
		match=$(lines "$offered" | newest)
		missing="$missing $(whole_kernel "$1" "$match")"
	fi
	missing="$missing $1-devel-matched-$match"
}

# Fedora keeps only its first and its newest kernel on offer, so any other cannot get headers.
replace_kernel_without_headers() {
	flavour=$(kernel_package kernel "$1") headers=$(kernel_package headers "$1")
	{ contains "$needed_headers" "$headers" && ! dnf_offers "$headers"; } || return 0
	successor=$(dnf_offered_releases "$flavour-devel" | newest)
	[ "$(lines "$successor $1" | newest)" != "$1" ] || return 0
	say "dnf no longer offers $headers, so the driver is for $flavour $successor."
	missing="$(without "$missing" "$headers") $flavour-devel-$successor"
	missing="$missing $(whole_kernel "$flavour" "$successor")"
	awaits_kernel=true
	coming="$coming $flavour-core:$successor"
}

complete_rpm_kernels() {
	missing=$(lines "$missing" | grep -v -e -devel-matched- | one_line) coming=''
	for kernel in $kernels; do
		replace_kernel_without_headers "$kernel"
	done
	versions="$versions
$(lines "$coming" | tr : ' ')"
	for flavour in $(lines "$installed" | sed -n '/-modules-/d; s/^\(kernel.*\)-core$/\1/p'); do
		if ! is_installed "$flavour-devel-matched" || $awaits_kernel; then
			match_flavour "$flavour"
		fi
	done
	missing=$(lines "$missing" | one_line)
}
