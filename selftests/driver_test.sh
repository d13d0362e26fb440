#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Kernel heaps from outside: a real device, the log, debugfs, tracing and unloading.
# Needs: CONFIG_DEBUG_FS CONFIG_EVENT_TRACING CONFIG_CONTIG_ALLOC

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

debugfs=/sys/kernel/debug/tagheap
tracing=/sys/kernel/tracing

heap_id() {
	awk -v name="\"$1\"" '$2 == "kernel" && $NF == name { print $1 }' "$debugfs/heaps"
}

# show HEAP FILE
show() {
	cat "$debugfs/$(heap_id "$1")/$2"
}

# figure HEAP NAME
figure() {
	show "$1" stats | awk -v name="$2" '$1 == name { print $2 }'
}

load_edu() {
	modprobe tagheap_edu
	edu=$(echo /sys/bus/pci/drivers/tagheap_edu/0000:*)
	name=${edu##*/}
}

the_device_copies_blocks() {
	load_edu
	for bytes in 1 1000 2048 4095; do
		head -c "$bytes" /dev/urandom >/tmp/sent
		dd if=/tmp/sent of="$edu/echo" bs=4096
		cmp /tmp/sent "$edu/echo"
		equal 0 "$(figure "$name" used)"
	done
	rmmod tagheap_edu
	equal '' "$(heap_id "$name")"
}

is_trimmed() {
	[ "$(figure "$name" capacity)" = 0 ]
}

events_follow_a_block_and_its_memory() {
	load_edu
	heap="heap=$(heap_id "$name")"
	echo >"$tracing/trace"
	echo 1 >"$tracing/events/tagheap/enable"
	echo hello >"$edu/echo"
	# The blocks are in a magazine now, which the background trim has to drain.
	eventually is_trimmed
	echo 0 >"$tracing/events/tagheap/enable"
	events=$(cat "$tracing/trace")
	rmmod tagheap_edu

	matches "tagheap_grow: $heap .* bytes=65536 capacity=65536" "$events"
	matches "tagheap_alloc: $heap caller=echo_store.* size=6 align=0 error=0" "$events"
	matches "tagheap_free: $heap caller=edu_interrupt.* error=0" "$events"
	matches "tagheap_trim: $heap .* bytes=65536 capacity=0" "$events"
}

mistakes_are_logged_with_their_caller() {
	echo 'driver_test: mistakes' >/dev/kmsg
	modprobe tagheap_careless
	rmmod tagheap_careless
	log=$(dmesg | sed -n '/driver_test: mistakes/,$p')
	from='called from careless_calls\+.*\[tagheap_careless\]'

	matches "\"plain\": bad free of device address 0x0*100030: no live block .*$from" "$log"
	matches "\"plain\": bad free of .*: not in this heap, $from" "$log"
	matches "\"plain\": bad free of device address 0x0*100000: wrong cache, $from" "$log"
	matches "cache \"ring\\\\n\" not destroyed: 1 live objects, $from" "$log"
	matches '"plain": destroyed with 112 bytes in 2 live blocks, .*\[tagheap_careless\]' "$log"
	matches '"sram": destroyed with 104 bytes in 1 live blocks' "$log"
}

magazines_do_not_count_as_used() {
	modprobe tagheap_careless
	equal '112 2' "$(figure plain used) $(figure plain blocks)"
	matches '^ +1 +48 +16 +1 +2[0-9] ' "$(show plain slabs)"
	matches ' driver +0 +[0-9]+ +0 +112 +2 ' "$(show plain clients)"
	rmmod tagheap_careless
}

a_unit_scales_every_figure() {
	modprobe tagheap_careless
	equal '16384 104 16280' "$(figure sram capacity) $(figure sram used) $(figure sram free)"
	matches ' 16384 +16384 "sram"' "$(cat "$debugfs/heaps")"
	matches ' 1 +16280$' "$(show sram freelists)"
	matches '^8 bytes per cell' "$(show sram map)"
	matches '^000000000 \|#{13}\.' "$(show sram map)"
	matches ' 16384 +8 +16280 +16280 limit ' "$(show sram failures)"
	rmmod tagheap_careless
}

a_driver_keeps_the_module() {
	load_edu
	fails rmmod tagheap
	# Its heap may go in the middle of a read.
	exec 3<"$debugfs/$(heap_id "$name")/map"
	rmmod tagheap_edu
	fails cat <&3
}

a_forgotten_heap_keeps_the_module() {
	modprobe tagheap_careless forgotten=1
	heap=$(cat /sys/module/tagheap_careless/parameters/forgotten)
	rmmod tagheap_careless
	fails rmmod tagheap
	equal 4096 "$(figure forgotten capacity)"
	modprobe tagheap_careless forgotten="$heap"
	rmmod tagheap_careless
	equal '' "$(heap_id forgotten)"
}

load_cycles_leave_nothing() {
	for _ in $(seq "$(soak_size 3 100)"); do
		load_edu
		echo again >"$edu/echo"
		rmmod tagheap_edu
		eventually rmmod tagheap
	done
	modprobe tagheap
	equal 1 "$(wc -l <"$debugfs/heaps")"
}

# A background trim or a change of CPU would move blocks about. A native replay has
# the device's footprint without the first, and taskset rules out the second.
magazines_cost_under_a_point() {
	trace=/traces/cc1.rep
	device=$(tagheap replay --native --json "$trace" | sed 's/.*"utilization": *\([0-9.]*\).*/\1/')
	kernel=$(taskset 1 kernel-utilization $((16 << 20)) "$trace" | cut -d' ' -f1)
	rmmod tagheap_bench
	echo "device $device, kernel $kernel"
	awk "BEGIN { exit !($kernel > 0.9 && $kernel >= $device - 0.01) }"
}

for test in the_device_copies_blocks events_follow_a_block_and_its_memory \
	mistakes_are_logged_with_their_caller magazines_do_not_count_as_used \
	a_unit_scales_every_figure a_driver_keeps_the_module a_forgotten_heap_keeps_the_module \
	load_cycles_leave_nothing magazines_cost_under_a_point; do
	check "$test" "$test"
done
finish
