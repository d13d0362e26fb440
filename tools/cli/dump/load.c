// SPDX-License-Identifier: GPL-2.0
#include "cli/device.h"
#include "cli/progress.h"
#include "dump/work.h"
#include "load.h"

void load_dump(struct dump *dump, const char *path)
{
	dump_progress = progress;
	if (dump_load(dump, path))
		die("%s: %s", strcmp(path, "-") ? path : "standard input", dump->error);
}

FILE *take_snapshot(const struct tagheap_list *heap)
{
	struct tagheap *joined = join_heap(heap, TAGHEAP_READ_ONLY);
	FILE *snapshot;

	progress_begin("taking the snapshot");
	snapshot = dump_open(tagheap_client(joined));
	if (!snapshot && errno == EOVERFLOW)
		die("cannot dump %s: a user may have %u dumps open, in 1/%u of memory",
		    heap_title(heap).text, TAGHEAP_MAX_DUMPS, TAGHEAP_DUMP_SHARE);
	if (!snapshot)
		die("cannot dump %s: %m", heap_title(heap).text);
	progress_end();
	tagheap_close(joined);
	return snapshot;
}

void take_dump(struct dump *dump, const struct tagheap_list *heap)
{
	FILE *snapshot = take_snapshot(heap);

	dump_progress = progress;
	if (dump_read(dump, snapshot))
		die("the dump of %s: %s", heap_title(heap).text, dump->error);
	fclose(snapshot);
	progress_end();
}
