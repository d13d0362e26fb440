#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The library's examples: the first program and the hash map.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# Each word comes 8 times in a row, so that all the workers want it at once.
words=$(seq 300 | awk '{ for (i = 0; i < 8; i++) print "word" $1 }')

# holds_each_word TIMES
holds_each_word() {
	equal "$(seq 300 | sed "s/^/$1 word/" | sort)" "$(example-hashmap show | sort)"
}

add_words() {
	# shellcheck disable=SC2086 # a list of words
	example-hashmap add $words
}

workers_share_it() {
	add_words
	holds_each_word 8
}

next_runs_find_it() {
	add_words &
	add_words
	wait $!
	holds_each_word 24
}

drop_ends_it() {
	example-hashmap drop
	matches 'it does not exist' "$(example-hashmap show 2>&1)"
}

first_program_runs() {
	matches '^112 bytes at offset [0-9]+$' "$(example-malloc)"
}

check "the first program runs" first_program_runs
check "eight workers share the map" workers_share_it
check "the next runs find it again" next_runs_find_it
check "drop ends it" drop_ends_it
finish
