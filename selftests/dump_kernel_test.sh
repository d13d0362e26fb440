#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Dumps of a driver's heap, which cannot be stopped.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

what_stays_is_in_every_dump() {
	for _ in $(seq "$(soak_size 4 1000)"); do
		report=$(tagheap dump restless - | tagheap histogram --json -)
		matches '"name":"restless","kernel":true' "$report"
		matches '"cache":"steady","owner":"\(driver\)",[^}]*"count":300,"bytes":14400' "$report"
	done
}

the_driver_can_go_after_a_dump() {
	tagheap dump restless /tmp/restless.dump
	rmmod tagheap_dumped
	matches '^steady +\(driver\) +300 ' "$(tagheap histogram /tmp/restless.dump)"
	rm /tmp/restless.dump
}

modprobe tagheap_dumped
check what_stays_is_in_every_dump what_stays_is_in_every_dump
check the_driver_can_go_after_a_dump the_driver_can_go_after_a_dump
finish
