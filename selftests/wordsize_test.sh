#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# 32-bit and 64-bit processes share a heap, and get the same from every ioctl.
# Needs: CONFIG_IA32_EMULATION

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# same_as_64_bits HOST PEER THEIR-BITS
same_as_64_bits() {
	expected=$(wordsize wordsize)
	matches "ATTACH 8589934592, reads 'question'" "$expected"
	matches "RUN 4, reads 'payload', exports 'payload'" "$expected"
	matches "the peer wrote 'answer'" "$expected"
	seen=$("$1" "$2" 2>/tmp/bits)
	equal "$3" "$(xargs </tmp/bits)"
	equal "$expected" "$seen"
}

check "a 32-bit process joins a 64-bit one" same_as_64_bits wordsize wordsize32 "64 bits 32 bits"
check "a 64-bit process joins a 32-bit one" same_as_64_bits wordsize32 wordsize "32 bits 64 bits"
finish
