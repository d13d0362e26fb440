// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "debugfs.h"

#define MOUNT_POINT	"/sys/kernel/debug"
#define ROOT		MOUNT_POINT "/tagheap"

const char *debugfs_obstacle(void)
{
	struct statfs mounted;

	if (!access(ROOT, X_OK))
		return NULL;
	if (statfs(MOUNT_POINT, &mounted))
		return "there is no " MOUNT_POINT ". Use a kernel with CONFIG_DEBUG_FS";
	if (mounted.f_type != DEBUGFS_MAGIC)
		return "debugfs is not mounted. As root, run 'mount -t debugfs none " MOUNT_POINT "'";
	if (access(MOUNT_POINT, X_OK))
		return "only root may read " MOUNT_POINT ". Run this as root";
	return "there is no " ROOT ". Load the module, on a kernel booted without debugfs=off";
}

/* NULL if the heap has gone, or has no such file. */
static FILE *open_file(uint32_t heap, const char *file)
{
	struct label path = format_label(ROOT "/%u/%s", heap, file);
	FILE *opened = fopen(path.text, "re");

	if (!opened && errno != ENOENT && errno != EIO)
		die("%s: %m", path.text);
	return opened;
}

void debugfs_print(uint32_t heap, const char *file)
{
	FILE *from = open_file(heap, file);
	int c;

	if (!from)
		die("heap %u has no file '%s' in debugfs", heap, file);
	printf("%s$ cat " ROOT "/%u/%s%s\n", colour(COLOUR_BOLD), heap, file, colour(COLOUR_RESET));
	while ((c = getc(from)) != EOF)
		putchar(c);
	putchar('\n');
	fclose(from);
}
