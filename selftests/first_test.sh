#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The README's program.
# Needs: CONFIG_DEBUG_FS

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# The heap has a name and the block is the heap's, so both outlive each run.
leaves_its_blocks_to_be_seen() {
	greeting=$(example-first)
	matches '^hello from heap [0-9]+$' "$greeting"
	equal "$greeting" "$(example-first)"
	matches '^used +8000$' "$(cat "/sys/kernel/debug/tagheap/${greeting##* }/stats")"
	tagheap unlink first
}

check 'leaves its blocks to be seen' leaves_its_blocks_to_be_seen
finish
