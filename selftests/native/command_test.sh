#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the tagheap command does without the module: its manners, replay --native and record.
# shellcheck disable=SC2317

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=selftests/lib/tap.sh
. "$top/selftests/lib/tap.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
printf 'a 0 100\na 1 200000\nr 0 3000\nf 1\nf -1\n' >small.rep
cc1=$top/build/traces/cc1.rep
hostile=$'<b>"a\'&amp;\e[2J\n\xff\\\xe2\x80\xae堆'

# outcome COMMAND...: its exit status, then its standard error.
outcome() {
	local status=0
	"$@" >stdout 2>stderr || status=$?
	echo "$status $(cat stderr)"
}

# json EXPRESSION: its value for each line of standard input, whose keys are its variables.
json() {
	python3 -c 'import json, sys
for line in sys.stdin.buffer: print(eval(sys.argv[1], json.loads(line.decode())))' "$1"
}

svg_text() {
	python3 -c 'import sys, xml.etree.ElementTree as tree
print(*tree.parse(sys.argv[1]).getroot().itertext(), sep="\n")' "$1"
}

commands() {
	tagheap --help | awk '/^Examples/ { exit } /^  [a-z]/ { print $1 }'
}

options_of() {
	tagheap "$1" --help | sed -n '/^Options/,/^$/s/^ *\(-., \)\?\(--[a-z]*\).*/\2/p'
}

version() {
	matches '^tagheap [0-9]+\.[0-9]+\.[0-9]+$' "$(tagheap --version)"
}

every_command_has_help() {
	equal 'list map status top check collect compact create trim unlink diff dump histogram path retained record replay' \
		"$(commands | xargs)"
	for command in '' $(commands); do
		help=$(tagheap ${command:+"$command"} --help)
		matches "^  .*tagheap $command" "${help#*Examples:}"
		equal '' "$(awk 'length > 80' <<<"$help")"
	done
}

# completions WORD...: what is offered for the last, after "tagheap".
completions() {
	# shellcheck source=tools/cli/tagheap.bash
	. "$top/tools/cli/tagheap.bash"
	COMP_WORDS=(tagheap "$@") COMP_CWORD=$#
	_tagheap tagheap "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

manual_and_completion_have_every_option() {
	for command in $(commands); do
		man=$(sed -n "s/\\\\-/-/g; /^\.SS \"\?$command\>/,/^\.S[SH] /p" "$top/docs/man/tagheap.1")
		doc=$(sed -n "/^### \`$command\>/,/^##/p; /^###.*, \`$command\>/,/^##/p" "$top/docs/command.md")
		equal "$(options_of "$command" | paste -sd' ')" "$(completions "$command" --)"
		matches "$command" "$man"
		matches "$command" "$doc"
		for option in $(options_of "$command" | grep -v 'help\|json'); do
			matches "$option" "$man"
			matches "$option" "$doc"
		done
	done
	equal 'retained record replay' "$(completions re)"
	equal explicit "$(completions replay --policy e)"
	equal 'state owner' "$(completions map -b '')"
}

# misuse MESSAGE ARGUMENT...
misuse() {
	matches "^2 tagheap: $1" "$(outcome tagheap "${@:2}")"
	equal '' "$(cat stdout)"
}

mistakes_are_named() {
	misuse "unknown command 'stauts'" stauts
	misuse "unknown option '--frob'" status --frob
	misuse "unknown option '-z'" list -z
	misuse "unexpected 'b'" status a b
	misuse 'map needs HEAP' map
	misuse '--rows must be from 1 to 1024' map a --rows 0
	misuse '--limit needs a value' replay --limit
	misuse "--limit: '12Q' is not a size" replay --limit 12Q small.rep
	misuse '--limit must be from 1 to' replay --limit 64G small.rep
	misuse "--policy: 'best' is not one of: segregated explicit implicit all" replay -p best small.rep
	misuse '--show .* leave out --native' replay --native --show small.rep
	misuse '--svg - .* leave out --json' replay --native --svg - --json small.rep
	misuse '--svg - .* leave out --show' replay --svg - --show small.rep
	misuse '--svg - .* leave out --json' map a --svg - --json
	misuse "--delay: 'nan' is not from" top --delay nan
	misuse '--minimum is above the limit of 1.00 MiB' create a --limit 1M --minimum 2M
	misuse 'record needs -o FILE' record true
}

a_full_disk_is_a_failure() {
	matches '^1 tagheap: cannot write to standard output' \
		"$(outcome sh -c 'tagheap replay --native small.rep >/dev/full')"
	matches '^1 tagheap: cannot write /dev/full' \
		"$(outcome tagheap replay --native --svg /dev/full small.rep)"
}

colour_only_where_wanted() {
	export TERM=xterm NO_COLOR=
	matches $'\e\\[1mTRACE' "$(on-terminal -- tagheap replay --native small.rep)"
	matches '^TRACE' "$(NO_COLOR=1 on-terminal -- tagheap replay --native small.rep)"
	matches '^TRACE' "$(TERM=dumb on-terminal -- tagheap replay --native small.rep)"
	matches '^TRACE' "$(tagheap replay --native small.rep)"
}

replay_figures() {
	tagheap replay --native --json small.rep "$cc1" >out
	equal "('small.rep', 5, 203000) ('$cc1', 349758, 3243628)" \
		"$(json '(trace, ops, peak_live)' <out | paste -sd' ')"
	equal 'True True' "$(json '(peak_live < peak_footprint < 1.3 * peak_live and ns_per_op > 0 and
		abs(utilization - peak_live / peak_footprint) < 1e-6)' <out | xargs)"
}

replay_standard_input() {
	equal 203000 "$(tagheap replay --native --json - <small.rep | json peak_live)"
	equal 'standard input' "$(tagheap replay --native --json <small.rep | json trace)"
}

replay_odd_sizes() {
	equal 4294967312 "$(printf 'a 0 0\nr 0 4294967312\nr 0 0\na 1 8 1048576\nf 1' |
		tagheap replay --native --json | json 'peak_live')"
	equal '(1, 0)' "$(echo 'f -1' | tagheap replay --native --json | json '(ops, peak_live)')"
	for size in 68719476736 9223372036854775808 18446744073709551615; do
		matches '^1 tagheap: standard input:2: a request for [0-9,]+ bytes was refused' \
			"$(printf 'a 0 0\nr 0 %s\n' "$size" | outcome tagheap replay --native)"
	done
}

replay_limit() {
	for limit in 256K 256k 256KiB 0.25M; do
		tagheap replay --native --limit "$limit" small.rep
	done
	matches '^1 tagheap: small.rep:2: a request for 200,000 bytes was refused: the heap is too full' \
		"$(outcome tagheap replay --native --limit 128K small.rep)"
	matches ':5: .* refused: there is enough free space, but not in one hole' \
		"$(printf '%s\n' 'a 0 40000' 'a 1 40000' 'a 2 40000' 'f 1' 'a 1 45000' |
			outcome tagheap replay --native --limit 128K)"
}

replay_goes_on_after_a_bad_file() {
	printf 'a 0 1\nf 1\n' >bad.rep
	equal '1 tagheap: bad.rep:2: free of id 1, which is not live
tagheap: absent: No such file or directory
tagheap: .: Is a directory' "$(outcome tagheap replay --native --json bad.rep absent . small.rep)"
	equal small.rep "$(json trace <stdout)"
}

replay_all_policies() {
	tagheap replay --native --policy all --json --svg all.svg "$cc1" >out
	equal 'segregated explicit implicit' "$(json policy <out | xargs)"
	equal 'False False True' "$(json 'visits_per_search > 50' <out | xargs)"
	while read -r legend; do
		matches "^$legend utilized" "$(svg_text all.svg)"
	done < <(json 'f"{policy}: {utilization:.1%}"' <out)
	matches '^mean +implicit ' "$(tagheap replay --native --policy all small.rep small.rep)"
}

file_names_stay_text() {
	shown='<b>"a'\''&amp;\x1b[2J\x0a\xff\\xe2\x80\xae堆'
	cp small.rep "$hostile"
	tagheap replay --native --svg name.svg "$hostile" | grep -F "$shown "
	svg_text name.svg | grep -Fx "$shown"
	equal "'<b>\"a\\'&amp;\\x1b[2J\\n\\\\xff\\\\\\u202e\\u5806'" \
		"$(tagheap replay --native --json "$hostile" | json 'ascii(trace)')"
	printf '1\n%s' "$hostile" >"$hostile"
	outcome tagheap replay --native "$hostile" | grep -F "tagheap: $shown:2: '<b>\"a'&amp;\\x1b[2J' is"
}

record_every_call() {
	equal '0 tagheap: t.rep: 11 operations, 3 blocks never freed' \
		"$(outcome tagheap record -o t.rep calls every-call)"
	equal 'a 0 100,a 1 21,r 0 500000,f 1,a 2 10 256,r 2 40,a 3 128 64,a 4 24,a 5 0,f 2,f 0' \
		"$(paste -sd, t.rep)"
}

record_threads() {
	tagheap record -o t.rep -- calls threads
	equal '200000 199999 199999' "$(awk '$1 == "a" && $3 == 77 { size[$2] = $3; a++ }
		$1 == "r" && size[$2] == 77 { size[$2] = $3; r++ }
		$1 == "f" && size[$2] == 777 { f++ } END { print a, r, f }' t.rep)"
	tagheap replay --native t.rep
}

record_follows_exec_but_not_fork() {
	matches '^137 ' "$(outcome tagheap record -o t.rep -- calls fork-then-exec)"
	equal 'a 0 11,f 0,a 1 33' "$(paste -sd, t.rep)"
}

record_passes_a_signal_on() {
	matches '^143 ' "$(outcome tagheap record -o t.rep -- calls interrupted)"
	equal 'a 0 44' "$(cat t.rep)"
}

record_leaves_the_program_alone() {
	program='cat; ls /proc/self/fd; exit 7'
	equal "$(echo in | sh -c "$program" || echo $?)" \
		"$(echo in | tagheap record -o t.rep sh -c "$program" || echo $?)"
}

record_keeps_the_old_file_on_failure() {
	mkdir kept
	echo old >kept/t.rep
	matches '^127 tagheap: cannot run absent: ' "$(outcome tagheap record -o kept/t.rep absent)"
	matches '^126 tagheap: cannot run /: ' "$(outcome tagheap record -o kept/t.rep /)"
	matches '^1 .* it is static' "$(outcome tagheap record -o kept/t.rep busybox true)"
	matches '^1 .* did not call malloc' "$(outcome tagheap record -o kept/t.rep calls nothing)"
	equal 't.rep old' "$(ls -A kept) $(cat kept/t.rep)"
	matches '^1 tagheap: cannot write absent/t.rep' "$(outcome tagheap record -o absent/t.rep touch ran)"
	fails test -e ran
}

output_goes_through_a_link() {
	ln -s target.rep link.rep
	for _ in absent present; do
		tagheap record -o link.rep sort /etc/passwd >/dev/null
		test -L link.rep
		test -s target.rep
	done
}

for test in version every_command_has_help manual_and_completion_have_every_option \
	mistakes_are_named a_full_disk_is_a_failure colour_only_where_wanted replay_figures \
	replay_standard_input replay_odd_sizes replay_limit replay_goes_on_after_a_bad_file \
	replay_all_policies file_names_stay_text record_every_call record_threads \
	record_follows_exec_but_not_fork record_passes_a_signal_on record_leaves_the_program_alone \
	record_keeps_the_old_file_on_failure output_goes_through_a_link; do
	check "${test//_/ }" $test
done
finish
