# SPDX-License-Identifier: GPL-2.0-only
# Fedora, the RHEL family and their derivatives, with dnf 4 or 5.

# Tells our commands in dnf's log from the user's.
DNF_TAG=--comment=usb4-rdma-install
DNF_USER_FILE=/etc/dnf/vars/usb4_rdma_user
DNF_PASSWORD_FILE=/etc/dnf/vars/usb4_rdma_password

dnf_name_files() {
	package_format=rpm gpg_package=gnupg2 key_export_options=--armor
	source_file=/etc/yum.repos.d/usb4-rdma.repo key_file=/etc/pki/rpm-gpg/RPM-GPG-KEY-usb4-rdma
	credentials_path="$DNF_USER_FILE $DNF_PASSWORD_FILE"
}

dnf_list() {
	if $root_given; then
		# Asked about a tree that has no database, rpm would create one.
		for database in /usr/lib/sysimage/rpm /var/lib/rpm; do
			{ [ -f "$root$database/rpmdb.sqlite" ] && command -v rpm >/dev/null; } || continue
			rpm --dbpath "$root$database" --query --all --queryformat '%{NAME} %{EVR}\n'
			break
		done
	else
		rpm --query --all --queryformat '%{NAME} %{EVR}\n'
	fi
}

dnf_present() {
	printf '%s\n' "$installed"
}

dnf_removable() {
	dnf_present
}

dnf_files() {
	rpm --query --list "$1"
}

# dnf 4 waits by itself, except for rpm.
dnf_was_busy() {
	grep -Eq "(obtain|create|acquire).* lock( |\.|$)|Another transaction" "$WORK/output"
}

needs_epel() {
	[ $family = rhel ] && contains "$missing" dkms && ! is_installed epel-release
}

add_epel() {
	begin "add the EPEL repository"
	case $os_id in
	rhel) set -- "https://dl.fedoraproject.org/pub/epel/epel-release-latest-${release%.*}.noarch.rpm" ;;
	ol) set -- "oracle-epel-release-el${release%.*}" ;;
	*) set -- epel-release ;;
	esac
	run dnf install --assumeyes "$1"
}

dnf_build_dependencies() {
	echo rpm-build
	sed -n 's/^BuildRequires:[[:space:]]*\([A-Za-z][A-Za-z0-9._+-]*\).*/\1/p' \
		"$checkout/pkg-rpm/usb4-rdma.spec.in"
}

dnf_file_pattern() {
	case $1 in
	"$DKMS_PACKAGE") echo "$1-[0-9]*.noarch.rpm" ;;
	*) echo "$1-[0-9]*.$(uname -m).rpm" ;;
	esac
}

dnf_fits_machine() {
	:
}

dnf_refresh() {
	run dnf makecache --assumeyes --refresh
}

dnf_offers() {
	[ -n "$(dnf repoquery --assumeyes --quiet "$1" 2>>"$log")" ]
}

# The RHEL family keeps some development packages in a repository that is off by default.
dnf_builder_repository() {
	[ $family = rhel ] && [ -n "$build_dependencies" ] || return 0
	case $os_id in
	rhel) echo "--enablerepo=codeready-builder-for-rhel-${release%.*}-$(uname -m)-rpms" ;;
	ol) echo "--enablerepo=ol${release%.*}_codeready_builder" ;;
	*) echo --enablerepo=crb ;;
	esac
}

dnf_install() {
	run dnf install --assumeyes $DNF_TAG $(dnf_builder_repository) "$@"
	# "dnf install" accepts any version that is already installed.
	set -- $(in_both "$*" "$installed")
	[ $# = 0 ] || run dnf upgrade --assumeyes "$@"
}

dnf_reinstall() {
	run dnf reinstall --assumeyes "$@"
}

dnf_install_files() {
	before=$(installed_versions $packages)
	run dnf install --assumeyes --setopt=localpkg_gpgcheck=0 "$@"
	# "dnf install" skips a file whose version is installed.
	list_installed
	unchanged=$(printf '%s\n' "$before" "$(installed_versions $packages)" | sort | uniq -d)
	set -- $(built_files $(printf '%s\n' "$unchanged" | cut -d' ' -f1))
	[ $# = 0 ] || dnf_reinstall --setopt=localpkg_gpgcheck=0 "$@"
}

dnf_offered_version() {
	dnf_offered_releases "$1" | cut -d- -f1 | newest
}

# dnf_download VERSION: puts the module's package into $WORK/dist, among others
dnf_download() {
	run dnf install --assumeyes $DNF_TAG --downloadonly "--setopt=destdir=$WORK/dist" \
		$(lines "$packages" | sed "s/\$/-$1/")
}

# dnf_unpack FILE DIRECTORY
dnf_unpack() {
	run sh -c 'rpm2archive - <"$1" | tar -xzf - -C "$2"' sh "$1" "$2"
}

# dnf_downgrade VERSION
dnf_downgrade() {
	run dnf install --assumeyes $DNF_TAG $(lines "$packages" | sed "s/\$/-$1/")
}

# A failed scriptlet does not hold rpm up.
dnf_withdraw_unfinished() {
	:
}

dnf_repair() {
	$resuming || return 0
	dnf_remove_older_versions
	! $dry_run || return 0
	# dnf notes only at the end of a transaction why it installed a package.
	unexplained=$(dnf_query --installed --queryformat '%{name}:%{reason},' | tr , '\n' |
		sed -En 's/:(unknown|External User|None)$//p')
	set -- $(without "$(in_both "$unexplained" "$added")" "$requested $ALL_PACKAGES $KEYRING_PACKAGE")
	[ $# = 0 ] || dnf_mark_as_dependencies "$@"
}

# An upgrade that was killed leaves both versions installed.
dnf_remove_older_versions() {
	for package in $ALL_PACKAGES $KEYRING_PACKAGE; do
		set -- $(installed_versions $package | tr ' ' - | sort -V | sed '$d')
		[ $# != 0 ] || continue
		begin "finish the interrupted upgrade of $package"
		run rpm --erase --nodeps "$@"
	done
}

# dnf_directory RELEASE ARCHITECTURE
dnf_directory() {
	case $family in
	fedora) echo "rpm/fedora/$1/$2" ;;
	rhel) echo "rpm/el/$1/$2" ;;
	esac
}

dnf_signed_index() {
	index=$(dnf_directory "${release%.*}" "$(uname -m)")/repodata/repomd.xml
	echo "$index.asc" "$index"
}

# $releasever follows a system upgrade. The second URL serves while that release has no packages.
# shellcheck disable=SC2016 # dnf expands them
dnf_source() {
	printf '%s\n' "[usb4-rdma]" "name=usb4-rdma" \
		"baseurl=$url/$(dnf_directory '$releasever' '$basearch')" \
		"        $url/$(dnf_directory "${release%.*}" '$basearch')" \
		enabled=1 gpgcheck=1 repo_gpgcheck=1 "gpgkey=file://$key_file"
}

# dnf 5 fails on a repository's file that its user cannot read, but passes over such a variable.
# Other users then get no access to this repository, which must not stop their dnf either.
dnf_store_source() {
	if [ -z "$credentials" ]; then
		write_file "$source_file" "$1"
		return
	fi
	run mkdir -p "${DNF_USER_FILE%/*}"
	write_secret $DNF_USER_FILE "$(repository_user)"
	write_secret $DNF_PASSWORD_FILE "$(repository_password)"
	write_file "$source_file" "$1
username=\$${DNF_USER_FILE##*/}
password=\$${DNF_PASSWORD_FILE##*/}
skip_if_unavailable=1"
}

dnf_trust_keys() {
	install_key_file "$1"
}

dnf_forget_repository() {
	# dnf keeps the keys that sign the index with its cache.
	for cache in "$root"/var/cache/dnf/usb4-rdma* "$root"/var/cache/libdnf5/usb4-rdma-*; do
		[ ! -e "$cache" ] || run rm -rf "${cache#"$root"}"
	done
	for key in $(trusted_keys | tr ABCDEF abcdef); do
		# rpm names a key by the end of its fingerprint, and from rpm 6 on by all of it.
		for name in $(installed_versions gpg-pubkey | tr ' ' - |
			grep -E "^gpg-pubkey-($key|$(echo "$key" | cut -c33-))-"); do
			run rpm --erase "$name"
		done
	done
}

# Prints the other packages that depend on any of the given ones.
dnf_dependents() {
	rpm --erase --test --allmatches "$@" 2>&1 | sed -n 's/.* is needed by (installed) //p' |
		sed 's/-[^-]*-[^-]*$//'
}

dnf_remove() {
	run dnf remove --assumeyes --setopt=clean_requirements_on_remove=0 "$@"
}

dnf_remove_ours() {
	dnf_remove "$@"
}

dnf_has_edited_configuration() {
	[ -n "$(rpm --query --configfiles "$1")" ] &&
		rpm --verify --nodeps --noscripts "$1" | grep -q '^..5.* c /'
}

# Only dnf's log notes it when dnf is asked for a package that is there as a dependency.
dnf_history() {
	grep -hsE ' (Command|launched with arguments): ' /var/log/dnf.log* /var/log/dnf5.log* |
		grep -vFe $DNF_TAG | sort -s -k 1,1 | tr -d '"' |
		sed -En 's/.* (install|in|reinstall) /asked /p; s/.* (remove|rm|erase) /removed /p'
}

# dnf_mark REASON DNF_4_VERB PACKAGE...
dnf_mark() {
	case $(readlink -f "$(command -v dnf)") in
	*5) verb=$1 ;;
	*) verb=$2 ;;
	esac
	shift 2
	run dnf mark "$verb" --assumeyes "$@"
}

dnf_mark_as_dependencies() {
	dnf_mark dependency remove "$@"
}

dnf_mark_as_wanted() {
	dnf_mark user install "$@"
}

dnf_query() {
	dnf repoquery --quiet --disablerepo='*' "$@"
}

dnf_unneeded() {
	dnf_query --unneeded --queryformat '%{name} '
}
