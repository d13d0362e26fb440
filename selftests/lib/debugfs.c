// SPDX-License-Identifier: GPL-2.0
#include "debugfs.h"
#include "system.h"

char *debugfs_read(__u32 heap, const char *file)
{
	return file_read(DEBUGFS_ROOT "/%u/%s", heap, file);
}

__s64 debugfs_figure(__u32 heap, const char *file, const char *name)
{
	return file_figure(name, DEBUGFS_ROOT "/%u/%s", heap, file);
}
