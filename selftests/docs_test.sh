#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The docs' command lines, taken from the pages, and the example programs that they quote.
# Needs: CONFIG_DEBUG_FS

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=selftests/lib/docs.sh
. "$(dirname "$0")/lib/docs.sh"
# shellcheck source=selftests/lib/scenes.sh
. "$(dirname "$0")/lib/scenes.sh"
# shellcheck source=selftests/lib/tidy.sh
. "$(dirname "$0")/lib/tidy.sh"

work=$(mktemp -d)
cd "$work" || exit

without_figures() {
	sed -E 's/0x[0-9a-f]+|[+-]?[0-9][0-9.,]*( ([KMG]iB|B))?/N/g; s/(N hole)s/\1/; s/ +/ /g; s/^ //'
}

# sessions_are_true RANGE: those sessions of diagnosing.md print what it shows, but for the
# figures, which vary with the run and the size of a page. Sets $output, to check them in.
sessions_are_true() {
	blocks /docs/diagnosing.md console "$1" >sessions
	output=$(sh -ec "$(sed -n 's/^\$ //p' sessions)")
	equal "$(grep -v '^\$ ' sessions | without_figures)" "$(echo "$output" | without_figures)"
}

refuses() {
	[ "$(figure refusals "$(tagheap status "$1" --json)")" -gt 0 ]
}

finds_a_leak_of_blocks() {
	leaking_blocks 2 stop >>pids
	culprit=$(tail -n 1 pids)
	tagheap dump media old.dump
	tagheap top media --sort growth --delay 0.3 --count 0 >watched 2>&1 &
	watcher=$!
	echo "$watcher" >>pids
	eventually test -s watched
	eventually grep -q '^State:.T' "/proc/$culprit/status"
	kill -CONT "$culprit"
	eventually grep -qE "\\+[0-9.]+ [KM]iB .* indexer\\[$culprit\\]$" watched
	kill -STOP "$watcher"
	eventually refuses media
	text=$(tagheap status media)
	matches '^1 request refused. The cause of the latest was limit:' "$text"
	matches "^indexer\\[$culprit\\] holds the most" "$text"
	matches '^packet +decoder\[[0-9]+\] .* 2,000 +192 B' "$text"
	tagheap dump media new.dump
	equal "indexer[$culprit]" "$(tagheap diff old.dump new.dump | grep -o '[a-z]*\[[0-9]*\]')"
	sessions_are_true 1-3
}

finds_a_leak_of_objects() {
	tagheap create web
	leaking_objects 200
	tagheap dump web old.dump
	leaking_objects 3
	tagheap dump web new.dump
	sessions_are_true 4-5
	matches '^session +3 +0 +203 .*\+12.0 KiB +0x200000201$' "$output"
	matches "^ 812 KiB +204 .*global 'sessions'" "$output"
}

finds_fragmented_blocks() {
	fragmented_blocks >>pids
	sessions_are_true 6-7
	matches 'largest hole +64.0 KiB +fragmentation 99.2%$' "$output"
	matches '^exporter\[[0-9]+\] .* 1.00 MiB +8.00 MiB +64.0 KiB +fragmentation$' "$output"
}

mends_fragmented_objects() {
	fragmented_objects >>pids
	matches '^O +objects' "$(tagheap map frames)"
	sessions_are_true 8
	matches '^before .* 9[0-9.]+% +501$' "$output"
	matches '^after .* 0.0% +501$' "$output"
	tenant encoder frames take 1 16M >>pids
}

# This is the guest already.
draws_the_picture() {
	mkdir docs
	sh -ec "$(blocks /docs/diagnosing.md sh | sed 's|^scripts/vm -- ||')" 2>made
	grep -x '[0-9]*' made >>pids
	matches '>heap [0-9]+ \(studio\)<' "$(cat docs/map.svg)"
	matches '>camera\[[0-9]+\]<' "$(cat docs/map.svg)"
}

manual_finds_what_grows() {
	tagheap create frames
	# The heap grows while the example waits.
	sleep() {
		tenant camera frames take 3 64K >>pids
	}
	matches '^camera\[[0-9]+\] .* \+192 KiB$' \
		"$(eval "$(blocks /docs/tagheap.1 sh 1)")"
}

drivers_session() {
	equal hello "$(sh -ec "$(blocks /docs/drivers.md sh)")"
	rmmod tagheap_edu
}

drivers_tour() {
	echo 'docs_test: tour' >/dev/kmsg
	modprobe tagheap_tour
	heaps=$(tagheap list)
	rmmod tagheap_tour
	log=$(dmesg | sed -n '/docs_test: tour/,$p')

	equal 3 "$(echo "$heaps" | grep -cE ' kernel .* (tagheap_tour.*|sram|descriptors)$')"
	matches ' 1500 bytes for the device at 0x0*[1-9a-f][0-9a-f]*0$' "$log"
	matches ' 104 bytes of SRAM at offset 0$' "$log"
	matches ' a descriptor at 0x0*[1-9a-f][0-9a-f]*[02468ace]0$' "$log"
	equal '' "$(echo "$log" | grep 'bad free\|live')"
}

snapshot_writes_a_dump() {
	tagheap create heap
	tenant worker heap take 3 4K >>pids
	matches '^Live: 3 blocks \(12.0 KiB\)' "$(example-snapshot heap | tagheap histogram -)"
}

for test in finds_a_leak_of_blocks finds_a_leak_of_objects finds_fragmented_blocks \
	mends_fragmented_objects draws_the_picture manual_finds_what_grows drivers_session \
	drivers_tour snapshot_writes_a_dump; do
	check "$test" tidily "$test"
done
rm -r "$work"
finish
