# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

_usb4_rdma() {
	local current=$2 previous=$3 verb=${COMP_WORDS[1]} words
	COMPREPLY=()

	case $previous in
	--root) compopt -o dirnames && return ;;
	--bundle | --output | -o) compopt -o default && return ;;
	--format)
		words='mpi llama'
		[[ $verb != env ]] || words='shell systemd container'
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
		return
		;;
	--pid | --port | --wait | --peers | --countdown | --runs | --device) return ;;
	esac

	((COMP_CWORD > 1)) || verb=''
	case $verb in
	'') words='setup status run hosts ip env doctor ping bench bundle provider help --version' ;;
	help) words='setup status run hosts ip env doctor ping bench bundle provider' ;;
	setup) words='--exclusive --no-exclusive --enroll --withdraw --countdown --config-only --refresh-memlock --finish' ;;
	status) words='--json --prometheus --watch --wait --peers --root' ;;
	run)
		words='--require-rdma --wait --root'
		compopt -o default 2>/dev/null
		;;
	hosts) words='--format --json --root' ;;
	ip) words='--root' ;;
	env) words='--format --root' ;;
	doctor) words='--verbose --json --root --bundle --pid --fix --yes --list' ;;
	ping) words='--listen --port' ;;
	bench) words='--listen --port --json --runs --device' ;;
	bundle) words='--output --root' ;;
	provider)
		words='--root --pid --container --copy --output --json'
		((COMP_CWORD > 2)) || words+=' list install build container-flags follow-host cdi refresh clean'
		compopt -o default 2>/dev/null
		;;
	*) return ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words --help" -- "$current")
}

complete -F _usb4_rdma usb4-rdma
