# SPDX-License-Identifier: GPL-2.0-only
# Other drivers use our names. We take over from thunderbolt-ibverbs 0.3, and touch no other.

# Prints the source directories that have our module's name and somebody else's code.
namesake_sources() {
	for source in "$root/usr/src/$DKMS_NAME"-* "$root/var/lib/dkms/$DKMS_NAME"/*/source; do
		! is_0_3 "${source##*/"$DKMS_NAME"[-/]}" || continue
		[ ! -f "$source/dkms.conf" ] || grep -qrs USB4_RDMA_DRIVER_ID "$source/" || echo "$source"
	done
}

# Prints the installed packages that have one of our names and are not ours.
namesake_packages() {
	# No other project has a package of this name.
	! contains "$("${manager}_removable")" usb4-rdma-tools || return 0
	if is_installed usb4-rdma-provider && [ ! -d "$root/usr/share/usb4-rdma/provider" ]; then
		echo usb4-rdma-provider
	fi
	if is_installed $DKMS_PACKAGE && [ ! -e "$root/usr/lib/udev/usb4-rdma-net" ]; then
		echo $DKMS_PACKAGE
	fi
}

refuse_namesake_module() {
	source=$(namesake_sources | head -n 1)
	# A run that was killed can have left half of our own source.
	[ -z "$source" ] || $resuming ||
		fail "$source is another driver, such as donnerkeule, with our module's name." \
			"A host can have only one of them. Uninstall that one, and run this again."
}

refuse_namesake_provider() {
	contains "$(namesake_packages)" usb4-rdma-provider || return 0
	set -- "$root"/usr/src/*tbrxe* "$root"/var/lib/dkms/*tbrxe*
	if is_0_3 "$(version_of usb4-rdma-provider)"; then
		[ -e "$1" ] || [ -e "$2" ] || [ -e "$root/sys/module/tbrxe" ] || return 0
	fi
	fail "the installed usb4-rdma-provider belongs to another driver, such as tbrxe." \
		"A host can have only one of them. Uninstall that one, and run this again."
}
