# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# TAP for test scripts, on the host or in the guest. A script sources this file,
# calls check for each test and ends with finish.

tap_count=0 tap_failed=0

# check NAME COMMAND...: one test, run in a subshell that stops at the first
# failure. Its output is shown only if it fails.
check() {
	tap_name=$1
	shift
	tap_count=$((tap_count + 1))
	# Not inside "if" or "||", where a shell would ignore -e.
	tap_output=$(
		exec 2>&1
		set -e
		"$@"
	)
	tap_status=$?
	if [ $tap_status -eq 0 ]; then
		echo "ok $tap_count $tap_name"
	else
		printf '%s\n' "$tap_output" "exit status $tap_status" | sed 's/^/# /'
		echo "not ok $tap_count $tap_name"
		tap_failed=$((tap_failed + 1))
	fi
}

finish() {
	echo "1..$tap_count"
	[ $tap_failed -eq 0 ]
	exit
}

# equal EXPECTED SEEN
equal() {
	[ "$1" != "$2" ] || return 0
	printf 'expected: %s\nseen:     %s\n' "$1" "$2"
	return 1
}

# matches EXTENDED-REGEX TEXT
matches() {
	! printf '%s\n' "$2" | grep -qE -- "$1" || return 0
	printf 'no line matches: %s\n%s\n' "$1" "$2"
	return 1
}

# fails COMMAND...: unlike "!", this is not exempt from -e.
fails() {
	"$@" || return 0
	echo "unexpected success: $*"
	return 1
}

# eventually COMMAND...: wait for it to succeed. The deadline only ends a hang.
eventually() {
	tap_deadline=$(($(date +%s) + 60))
	until "$@"; do
		[ "$(date +%s)" -lt $tap_deadline ] || return 1
		sleep 0.02
	done
}

# soak_size QUICK FULL
soak_size() {
	if [ "${TAGHEAP_SOAK:-0}" = 0 ]; then echo "$1"; else echo "$2"; fi
}
