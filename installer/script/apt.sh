# SPDX-License-Identifier: GPL-2.0-only
# Debian, Ubuntu and their derivatives.

apt_name_files() {
	package_format=deb gpg_package=gpg key_export_options=''
	source_file=/etc/apt/sources.list.d/usb4-rdma.sources key_file=/usr/share/keyrings/usb4-rdma.gpg
	credentials_path=/etc/apt/auth.conf.d/usb4-rdma.conf
}

# Prints "STATE NAME VERSION" lines. It reads dpkg's files, the journal last, since the machine
# that plans for a tree may have no dpkg.
apt_states() {
	cat "$root/var/lib/dpkg/status" "$root"/var/lib/dpkg/updates/[0-9]* 2>/dev/null | awk '
		function flush() {
			if (name != "")
				states[name ":" architecture] = state " " name " " version
			name = version = architecture = ""
		}
		/^Package:/ { flush(); name = $2 }
		/^Status:/ { state = $3 == "reinstreq" ? "half-installed" : $4 }
		/^Architecture:/ { architecture = $2 }
		/^Version:/ { version = $2 }
		END { flush(); for (key in states) print states[key] }' | sort
}

# apt_in_state PATTERN
apt_in_state() {
	apt_states | grep -E "^($1) " | cut -d' ' -f2
}

apt_list() {
	apt_states | sed -En 's/^(installed|triggers-[a-z]*) //p'
}

apt_present() {
	apt_states | grep -Ev '^(not-installed|config-files)' | cut -d' ' -f2
}

apt_removable() {
	apt_states | grep -v '^not-installed' | cut -d' ' -f2
}

apt_files() {
	dpkg-query --listfiles "$1"
}

apt_was_busy() {
	grep -Eq 'Could not get lock|lock (was|is) locked by' "$WORK/output"
}

apt_headers_for() {
	kernel_package headers "$1"
}

# Later kernels arrive through a metapackage, such as linux-image-generic-hwe-24.04, and their
# headers through its twin. Where there is none, the twin would only pull in an unwanted kernel.
apt_tracking_headers() {
	if [ -z "$installed" ]; then
		apt_tracking_headers_by_name "${kernels##* }"
		return
	fi
	printf '%s\n' "$installed" | sed -n '/-dbg$/d; /-unsigned/d; /-extra-/d; /[0-9]\.[0-9]*\.[0-9]/d
		s/^linux-image-\([a-z]\)/linux-headers-\1/p
		s/^proxmox-default-kernel$/proxmox-default-headers/p
		s/^proxmox-kernel-\([0-9]\)/proxmox-headers-\1/p
		s/^pve-kernel-\(6\.[0-9]*\)$/pve-headers-\1/p'
}

# Guesses the headers' metapackage from a kernel's name, for a tree without a package database.
apt_tracking_headers_by_name() {
	flavour=$(printf '%s\n' "$1" | sed -n 's/^[^-]*\(-[0-9][^-]*\)*-\([a-z]\)/\2/p')
	codename=$(os_release UBUNTU_CODENAME)
	case $os_id/${codename:-$os_version}/$flavour/$1 in
	debian/11/pve/*) ;;
	*/pve/*) echo proxmox-default-headers ;;
	pop/* | */noble/generic/6.8.* | ubuntu/24.04/generic/6.8.*) echo "linux-headers-$flavour" ;;
	*/jammy/generic/* | ubuntu/22.04/generic/*) echo linux-headers-generic-hwe-22.04 ;;
	*/noble/generic/* | ubuntu/24.04/generic/*) echo linux-headers-generic-hwe-24.04 ;;
	*) [ -z "$flavour" ] || echo "linux-headers-$flavour" ;;
	esac
}

# The names in the source package's Build-Depends and the binary packages' Depends, except ours.
apt_build_dependencies() {
	# In Ubuntu 22.04, dkms itself has the helper.
	dh_dkms="dh-dkms"
	[ "$(os_release UBUNTU_CODENAME)" != jammy ] || dh_dkms=dkms
	without "build-essential $(
		sed -n '/^\(Build-\)\{0,1\}Depends:/,/^[A-Z]/s/^ \([a-z][a-z0-9.+-]*\).*/\1/p' \
			"$checkout/pkg-deb/debian/control" | sed "s/^debhelper-compat\$/debhelper/; s/^dh-dkms\$/$dh_dkms/"
	)" "$ALL_PACKAGES"
}

apt_file_pattern() {
	echo "$1_*.deb"
}

apt_fits_machine() {
	case $1 in
	*_all.deb | *_"$(dpkg --print-architecture 2>/dev/null)".deb) ;;
	*) return 1 ;;
	esac
}

# One broken repository among several should not stop us, so only the outcome counts.
apt_refresh() {
	attempt apt-get update
	$dry_run || grep -E '^[EW]: ' "$WORK/output" >&2 ||:
}

apt_offers() {
	apt-cache show "$1" 2>/dev/null | grep -q '^Filename:'
}

apt_get_install() {
	run apt-get install --yes --no-install-recommends --no-remove \
		-o DPkg::Options::=--force-confdef -o DPkg::Options::=--force-confold "$@"
}

apt_install() {
	apt_get_install $(for package; do apt_with_image_version "$package"; done)
}

# Adds "=VERSION" if a tracking package is on offer in the version of its image metapackage.
# Otherwise a kernel from backports would be paired with the headers of the stable one.
apt_with_image_version() {
	case $1 in
	linux-headers-[a-z]*)
		image=$(installed_versions "linux-image-${1#linux-headers-}")
		if [ -n "$image" ] && ! $root_given && apt_offers "$1=${image#* }"; then
			set -- "$1=${image#* }"
		fi
		;;
	esac
	echo "$1"
}

apt_install_files() {
	apt_get_install --reinstall --allow-downgrades "$@"
}

# apt_offered_version PACKAGE
apt_offered_version() {
	apt-cache madison "$1" | cut -d'|' -f2 | tr -d ' ' | newest
}

# apt_download VERSION: puts the module's package into $WORK/dist
apt_download() {
	run env --chdir "$WORK/dist" apt-get download -o APT::Sandbox::User=root "$DKMS_PACKAGE=$1"
}

# apt_unpack FILE DIRECTORY
apt_unpack() {
	run dpkg-deb --extract "$1" "$2"
}

# apt_downgrade VERSION
apt_downgrade() {
	apt_get_install --allow-downgrades $(lines "$packages" | sed "s/\$/=$1/")
}

apt_unfinished_packages() {
	in_both "$(apt_in_state 'half-[a-z]*|unpacked')" "$ALL_PACKAGES"
}

# While one of our packages is unfinished, apt can neither reinstall ours nor finish any other job.
apt_remove_unfinished() {
	begin "remove the packages that were left unfinished"
	# The packages that depend on an unfinished one would block apt too, as 0.4.0's provider does.
	if contains "$1" usb4-rdma-tools &&
		dpkg-query --show --showformat='${Depends}' usb4-rdma-provider 2>/dev/null |
		grep -q usb4-rdma-tools; then
		set -- "$1 usb4-rdma-provider"
	fi
	run dpkg --remove --force-depends --force-remove-reinstreq $(lines "$1 usb4-rdma")
}

apt_configure_pending() {
	attempt dpkg --force-confdef --force-confold --configure --pending
}

# Removes the packages that a failed run left unfinished. Those that the host had before stay,
# except the metapackage, which has no function.
apt_withdraw_unfinished() {
	[ -n "$(apt_unfinished_packages)" ] || return 0
	[ -z "$had_installed" ] || apt_configure_pending
	unfinished=$(apt_unfinished_packages)
	[ -z "$unfinished" ] || apt_remove_unfinished "$(without "$unfinished" "$had_installed")"
}

apt_repair() {
	set -- "$root"/var/lib/dpkg/updates/[0-9]*
	[ -e "$1" ] || [ -n "$(apt_in_state 'half-[a-z]*|unpacked|triggers-[a-z]*')" ] || return 0
	begin "finish dpkg's interrupted work"
	# This fails where a dependency was not unpacked yet, which apt then fixes.
	apt_configure_pending
	unfinished=$(apt_unfinished_packages)
	[ -z "$unfinished" ] || apt_remove_unfinished "$unfinished"
	apt_get_install --fix-broken --reinstall $(without "$(apt_in_state half-installed)" "$unfinished")
}

apt_signed_index() {
	echo deb/dists/stable/InRelease
}

apt_source() {
	printf '%s\n' "Types: deb" "URIs: $url/deb" "Suites: stable" "Components: main" \
		"Signed-By: $key_file"
}

apt_store_source() {
	write_file "$source_file" "$1"
	[ -z "$credentials" ] || write_secret "$credentials_path" "machine $url/
login $(repository_user)
password $(repository_password)"
}

apt_trust_keys() {
	install_key_file "$1"
}

# apt drops the lists of a source that has gone at its next update.
apt_forget_repository() {
	:
}

# Prints the other packages that depend on any of the given ones.
apt_dependents() {
	dpkg --no-act --log=/dev/null --remove "$@" 2>&1 | sed -En 's/^ ([^ :]+).* (pre-)?depends on .*/\1/p'
}

apt_remove_ours() {
	run apt-get purge --yes -o APT::Get::AutomaticRemove=false "$@"
}

apt_remove() {
	run apt-get remove --yes -o APT::Get::AutomaticRemove=false -o APT::Get::Purge=false "$@"
}

apt_has_edited_configuration() {
	dpkg-query --show --showformat='${Conffiles}\n' "$1" | awk 'NF == 2 { print $2 "  " $1 }' |
		md5sum --check 2>/dev/null | grep -q ': FAILED$'
}

# Prints nothing: apt's manual and automatic marks already say what the user asked for.
apt_history() {
	:
}

apt_mark_as_dependencies() {
	run apt-mark auto "$@"
}

apt_mark_as_wanted() {
	run apt-mark manual "$@"
}

apt_unneeded() {
	apt-get autoremove --simulate -o APT::Protect-Kernels=false \
		-o APT::AutoRemove::SuggestsImportant=false | sed -En 's/^(Remv|Purg) ([^ :]*).*/\2/p'
}
