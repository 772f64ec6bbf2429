# SPDX-License-Identifier: GPL-2.0-only
# Which system this is, and its row in the table of distributions.

# Prints where a path of the target is. A link at its end must not lead out of --root.
locate() {
	path=$root$1
	if [ -n "$root" ] && [ -L "$path" ]; then
		case $(readlink "$path") in
		/*) path=$root$(readlink "$path") ;;
		esac
	fi
	printf '%s\n' "$path"
}

# The file is read rather than executed. The values that matter are plain words, so dropping all
# other characters undoes every way of quoting.
os_release() {
	tr -cd ' -~\t\n' <"$os_release_file" | sed -n "s/^[[:space:]]*$1=//p" | tail -n 1 |
		sed 's/[[:space:]]#.*//' | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9._: \t-' | one_line
}

identify_distribution() {
	os_release_file=$(locate /etc/os-release)
	[ -f "$os_release_file" ] || os_release_file=$(locate /usr/lib/os-release)
	other_systems="On another system, build it with CMake and register the module with DKMS."
	{ [ -f "$os_release_file" ] && [ -r "$os_release_file" ]; } ||
		fail "cannot read $root/etc/os-release, so the distribution is unknown." "$other_systems"
	os_id=$(os_release ID) os_version=$(os_release VERSION_ID)
	[ -n "$os_id" ] || fail "$os_release_file has no line with ID=, so the distribution is unknown."
	refuse_immutable_system

	choose_family ||
		fail "this system, '$os_id', is not Debian, Ubuntu, Fedora, RHEL, Arch or derived from them." \
			"$other_systems"
	choose_release
	"${manager}_name_files"
}

# Sets $family and $manager from the first row of abi-matrix/families that names this system.
choose_family() {
	platform=$(os_release PLATFORM_ID)
	os_words="$os_id $(os_release ID_LIKE) ${platform%%[0-9]*}"
	while read -r family manager row_words; do
		for word in $row_words; do
			! contains "$os_words" "$word" || return 0
		done
	done <<EOF
$families
EOF
	return 1
}

refuse_immutable_system() {
	case $os_id in
	nixos | steamos | ubuntu-core) ;;
	*)
		if [ ! -e "$root/run/ostree-booted" ]; then
			# While an immutable image is being built, it takes packages as any system
			# does.
			! $packages_only && ! $provider_only || return 0
			case "$os_id/$(os_release VARIANT_ID)/$(os_release OSTREE_VERSION)" in
			bazzite/* | *silverblue* | *kinoite* | *coreos* | *-atomic* | */*/?*) ;;
			*) return 0 ;;
			esac
		fi
		;;
	esac
	fail "this system, '$os_id', is immutable, so DKMS cannot add a module to it." \
		"Add usb4-rdma to its image: for bootc, run this with --yes --packages-only in the" \
		"Containerfile. Containers on that image then need only --provider-only."
}

# Sets $number, by which releases compare: 1002 for 10.2. One without a number is the newest.
number_release() {
	major=${1%%[!0-9]*}
	minor=${1#"$major"} && minor=${minor#.} && minor=${minor%%[!0-9]*}
	major=${major#"${major%%[!0]*}"} minor=${minor#"${minor%%[!0]*}"}
	number=$((${major:-9999} * 100 + ${minor:-0}))
}

# Sets $release, $verbs_headers and $gets_driver from the nearest row of the family.
choose_release() {
	number_release "$os_version"
	own_number=$number least=''
	while read -r row_family row_release _ _ _ _ row_verbs row_driver _; do
		[ "$row_family" = $family ] || continue
		number_release "$row_release"
		distance=$((number > own_number ? number - own_number : own_number - number))
		[ $distance -le "${least:-$distance}" ] || continue
		least=$distance release=$row_release verbs_headers=$row_verbs gets_driver=$row_driver
	done <<EOF
$distributions
EOF
}

check_disks() {
	! $root_given || return 0
	for directory in /usr /var; do
		if [ "$(id -u)" = 0 ] && [ ! -w $directory ]; then
			fail "$directory is read-only, as on an immutable system." \
				"Make it writable, or run this with --packages-only where the image is built."
		fi
		# 50 MiB is only a floor: the package manager checks the space for the dependencies.
		free=$(free_mebibytes $directory) || continue
		[ "$free" -ge 50 ] || fail "the disk of $directory is full: $free MiB are free." \
			"Free some space and run the installer again."
	done
}
