# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Heaps in trouble, for the command's tests and its manual. Each scene prints the
# pids of the clients that it leaves running.

# One of three clients is leaking 64 KiB every $1 ms. With "stop" as $2, it waits
# for SIGCONT first.
leaking_blocks() {
	tagheap create media --limit 16M >&2
	tenant decoder media take 12 256K cache packet 2000 192
	tenant uploader media take 40 32K
	tenant indexer media detach ${2:+"$2"} leak 64K "$1"
}

# Each visitor leaves $1 sessions on a list under a global root, and exits.
leaking_objects() {
	kill "$(tenant visitor web list sessions session "$1" 4K)"
}

# Every second object of a full heap has gone.
fragmented_objects() {
	tagheap create frames --limit 64M >&2
	tenant camera frames table frame 1000 64K
}

# The same with plain blocks, which cannot move, so a large request is refused.
fragmented_blocks() {
	tagheap create tiles --minimum 16M --limit 16M >&2
	tenant renderer tiles take 256 64K keep 2
	tenant exporter tiles ask 1M
}

# Several clients have come, and let go of part of what they took.
busy_heap() {
	tagheap create studio --minimum 64M --limit 64M >&2
	tenant camera studio take 24 1M drop 35
	tenant decoder studio scatter 90 384K drop 45
	tenant mixer studio scatter 400 48K drop 60
	tenant indexer studio cache entry 12000 256 scatter 500 16K drop 40
	tenant uploader studio publish outbox 3M scatter 24 1M drop 50
}
