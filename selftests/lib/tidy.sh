# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# For tests that use the command: leaving no client and no heap behind.

# figure KEY JSON: the first value of that key.
figure() {
	set -- "${2#*\""$1"\":}"
	echo "${1%%[,\}]*}"
}

no_heaps() {
	[ -z "$(tagheap list --json)" ]
}

tidy_up() {
	while read -r pid; do
		kill -KILL "$pid"
	done <pids
	tagheap list --json | while read -r heap; do
		case $heap in
		*'"name":null'*) ;;
		*) tagheap unlink "$(figure id "$heap")" ;;
		esac
	done
	eventually no_heaps
}

# tidily TEST: it adds the pids of its clients to the file "pids".
tidily() {
	: >pids
	trap tidy_up EXIT
	"$@"
}
