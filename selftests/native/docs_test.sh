#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The docs' C is quoted from docs/examples, which the guest runs, and their command
# lines that need no module work. ../docs_test.sh has the others.
# shellcheck disable=SC2016 # backquotes are Markdown here

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=selftests/lib/tap.sh
. "$top/selftests/lib/tap.sh"
# shellcheck source=selftests/lib/docs.sh
. "$top/selftests/lib/docs.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
ln -s "$top"/{README.md,build,docs,include,selftests/traces/cc1.rep.xz} .

# Whole lines, with nothing left out between them. Only the indentation may differ.
is_excerpt() {
	local example
	[[ $1 ]] || return
	for example in docs/examples/{,*/}*.c; do
		[[ $'\n'$(unindent <"$example")$'\n' != *$'\n'"$(unindent <<<"$1")"$'\n'* ]] || return 0
	done
	printf 'no file in docs/examples has these lines:\n%s\n' "$1"
	return 1
}

unindent() {
	sed 's/^\t*//'
}

quotes_examples() {
	for number in $(seq "$(grep -cx '```c' "$1")"); do
		is_excerpt "$(blocks "$1" c "$number")"
	done
}

refuses_what_is_no_excerpt() {
	is_excerpt $'tagheap_free(heap, text);\ntagheap_close(heap);'
	fails is_excerpt $'tagheap_close(heap);\ntagheap_free(heap, text);'
	fails is_excerpt 'free(heap, text);'
	fails is_excerpt ''
}

# compiles PAGE PROGRAM: its command that builds an example in the checkout.
compiles() {
	rm -f a.out first
	sh -ec "$(blocks "$1" sh | grep -o 'cc [^&]*docs/examples/[^&]*')"
	test -x "$2"
}

manual_records_and_replays() {
	matches '^sort.rep .* [0-9.]+% ' "$(sh -ec "$(blocks docs/man/tagheap.1 sh 2)")"
}

reference_unpacks_a_trace() {
	matches '^standard input +349,758 ' "$(sh -ec "$(grep -o 'xz -dc [^`]*' docs/command.md)")"
}

# The tests pick command lines by page and number, so any others would go unrun.
no_example_is_left_out() {
	equal docs/diagnosing.md "$(for page in README.md docs/*.md; do
		blocks "$page" '(sh|console)' | sed -nE "s,^\s*(\\$|tagheap) .*,$page,p"
	done | uniq)"
	equal 8 "$(grep -cx '```console' docs/diagnosing.md)"
	equal 'docs/man/libtagheap.3:0 docs/man/tagheap.1:2' "$(grep -cx .EX docs/man/* | xargs)"
}

while read -r page; do
	check "$page quotes its C from the examples" quotes_examples "$page"
done < <(grep -lx '```c' README.md docs/*.md)
check 'other C is refused' refuses_what_is_no_excerpt
check "the README's cc line" compiles README.md first
check "the library guide's cc line" compiles docs/library.md a.out
check 'the man page records and replays' manual_records_and_replays
check 'the reference unpacks a trace' reference_unpacks_a_trace
check 'no example is left out' no_example_is_left_out
finish
