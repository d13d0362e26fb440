// SPDX-License-Identifier: GPL-2.0
/* tagheap dump */
#include <unistd.h>

#include "cli/command.h"
#include "cli/device.h"
#include "cli/outfile.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "load.h"

static u64 copy(FILE *from, FILE *to)
{
	char buffer[1 << 16];
	u64 bytes = 0;

	while (!feof(from) && !ferror(to)) {
		bytes += fwrite(buffer, 1, fread(buffer, 1, sizeof(buffer), from), to);
		if (ferror(from))
			die("cannot read the dump: %m");
		progress("bytes written", bytes, 0);
	}
	progress_end();
	return bytes;
}

static int run(int argc, char **argv)
{
	bool json = false;
	char **operands = parse_options(argc, argv, (struct option_spec[]){ OPT_JSON(&json), {} });
	const char *path = operands[1];
	bool piped = !strcmp(path, "-");
	struct tagheap_list heap;
	FILE *snapshot, *file;
	u64 bytes;

	if (piped && (json || isatty(STDOUT_FILENO)))
		usage_error("a dump is binary: redirect it, without --json, or name a file");
	heap = find_heap(operands[0]);
	file = outfile_open(path);
	snapshot = take_snapshot(&heap);
	bytes = copy(snapshot, file);
	outfile_commit(file);
	fclose(snapshot);

	if (json) {
		struct json_object *report = new_object();

		set_number(report, "id", heap.out_id);
		set_text(report, "file", path);
		set_number(report, "bytes", bytes);
		print_json(report);
		json_object_put(report);
	} else if (!piped) {
		printf("Dumped %s to %s (%s).\n", heap_title(&heap).text, escaped(path).text,
		       format_bytes(bytes).text);
	}
	return EXIT_SUCCESS;
}

static const struct command dump_command = {
	.name = "dump",
	.group = GROUP_DUMP,
	.operands = "HEAP FILE",
	.least = 2,
	.most = 2,
	.summary = "save a snapshot of a heap's blocks, objects and roots",
	.details = "The file is written whole or not at all, and holds no payload.\n"
		   "Calls that would change a user heap wait while the snapshot is taken.\n"
		   "A FILE of - is standard output.\n",
	.examples = "  tagheap dump frames before.dump\n"
		    "  tagheap dump frames - | tagheap histogram -\n",
	.run = run,
};

REGISTER_COMMAND(dump_command);
