# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Taking over from thunderbolt-ibverbs 0.3, whose module and packages have our names. The installer,
# previous-module and the debs' scripts each get a copy of this file, since they run before any file
# of ours is installed.

# Whether a version is thunderbolt-ibverbs', 0.3 or earlier. Ours begin with 0.4.0.
is_0_3() {
	case $1 in
	0.[0-3] | 0.[0-3][!0-9]*) ;;
	*) return 1 ;;
	esac
}

# For a deb's preinst, while the old source is still there. 0.3's own scripts may not have done it.
remove_0_3_from_dkms() {
	for registered in /var/lib/dkms/thunderbolt-ibverbs/*; do
		! is_0_3 "${registered##*/}" ||
			dkms remove -m thunderbolt-ibverbs -v "${registered##*/}" --all || true
	done
}

# For a deb's preinst. If 0.3 shipped this as a plain file, dpkg would take any difference from our
# conffile for a local change, and ask about it.
replace_0_3_driver_file() {
	set -- /etc/libibverbs.d/usb4_rdma.driver
	if [ -f "${DPKG_ROOT-}$1" ] &&
		! dpkg-query --show --showformat='${Conffiles}' usb4-rdma-provider | grep -qF " $1 "; then
		echo 'driver usb4_rdma' >"${DPKG_ROOT-}$1"
	fi
}

# Unloading 0.3's module is reported to hang the host or its peer.
ask_for_reboot_after_0_3() {
	echo "thunderbolt-ibverbs $1 has been replaced. Reboot, then run: sudo usb4-rdma setup"
}
