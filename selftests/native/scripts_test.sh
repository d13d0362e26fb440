#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The scripts whose mistakes would be silent: the judge of every test, and the chart.

top=$(dirname "$0")/../..
# shellcheck source=selftests/lib/tap.sh
. "$top/selftests/lib/tap.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# judged 'PASSED FAILED' LINE...: what tally makes of this output of program p.
judged() {
	expected=$1
	shift
	rm -f "$work/counts"
	printf '%s\n' "$@" | "$top/scripts/tally" host "$work/counts" p
	equal "$expected" "$(awk '{ p += $1; f += $2 } END { print p, f }' "$work/counts")"
}

start='@@ start p'
check 'passes are counted' judged '2 0' "$start" 1..2 'ok 1' 'ok 2 b' '@@ exit 0'
check 'a failure is counted once' judged '1 1' "$start" 1..2 'ok 1' 'not ok 2' '@@ exit 1'
check 'a skip fails' judged '0 1' "$start" 1..1 'ok 1 a # SKIP why' '@@ exit 0'
check 'silence fails' judged '0 1' "$start" '@@ exit 0'
check 'a short plan fails' judged '1 1' "$start" 1..2 'ok 1' '@@ exit 0'
check 'a second document fails' judged '2 1' "$start" 1..1 'ok 1' 1..1 'ok 1' '@@ exit 0'
check 'a bad exit status fails' judged '1 1' "$start" 1..1 'ok 1' '@@ exit 137'
check 'an unfinished program fails' judged '1 1' "$start" 1..1 'ok 1'
check 'a program that never ran fails' judged '0 1' ''
check 'a kernel warning fails' judged '1 1' "$start" 1..1 'ok 1' '@@ exit 0' '@@ guest 125'

# A row at 4 times the peer's speed for each bar of the chart.
rows() {
	sed -n 's/^\tbar(".*", "\(.*\)", "\(.*\)", "\(.*\)")$/\1\t\2\t\3\t1\t4\t4/p' "$top/scripts/chart"
}

chart_draws_means() {
	svg=$({
		rows
		printf 'gc/other\tbdwgc\tns\t64\t1\t0.015625\n'
		printf 'gc/other\tbdwgc\tinsn\t1\t1000\t1000\n'
	} | "$top/scripts/chart")
	equal $(($(rows | wc -l) - 1)) "$(echo "$svg" | grep -c '>4.0×<')"
	matches '>0.25×<' "$svg"
}

chart_refuses_missing_row() {
	rows | grep -v boost >"$work/rows"
	fails "$top/scripts/chart" "$work/rows" 2>"$work/error"
	matches 'no row .* boost' "$(cat "$work/error")"
}

check 'the chart draws geometric means' chart_draws_means
check 'the chart refuses a missing row' chart_refuses_missing_row
finish
