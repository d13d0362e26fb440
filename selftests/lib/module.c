// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module.h"
#include "system.h"

int module_load(void)
{
	static int fd;
	glob_t found;

	/* Kept open, so that later calls make no system call but the one. */
	if (!fd) {
		must(glob("/lib/modules/*/extra/tagheap.ko", 0, NULL, &found) ? -ENOENT : 0);
		fd = must(open(found.gl_pathv[0], O_RDONLY | O_CLOEXEC));
		globfree(&found);
	}
	return or_errno(syscall(SYS_finit_module, fd, "", 0));
}

int module_unload(void)
{
	return or_errno(syscall(SYS_delete_module, "tagheap", O_NONBLOCK));
}
