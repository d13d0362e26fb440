// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "outfile.h"
#include "output.h"

static const char *name;	/* as the user gave it */
static char target[PATH_MAX];	/* behind any symbolic link */
static char draft[PATH_MAX];	/* beside that, or empty */

static void discard(void)
{
	if (*draft)
		unlink(draft);
}

static void discard_and_die(int number)
{
	discard();
	signal(number, SIG_DFL);
	raise(number);
}

static void discard_at_exit(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ };

	atexit(discard);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		if (signal(signals[i], discard_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static FILE *open_draft(mode_t mode)
{
	int fd;

	if (!realpath(name, target))
		snprintf(target, sizeof(target), "%s", name);
	snprintf(draft, sizeof(draft), "%s/.tagheap-XXXXXX", dirname(strdupa(target)));
	discard_at_exit();
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return NULL;
	fchmod(fd, mode);
	return fdopen(fd, "w");
}

FILE *outfile_open(const char *path)
{
	mode_t mask = umask(0);
	struct stat old;
	FILE *file;

	umask(mask);
	name = path;
	if (!strcmp(path, "-"))
		return stdout;

	/* A link to nothing has no old contents to protect, and must stay a link. */
	if (stat(path, &old))
		file = lstat(path, &old) ? open_draft(0666 & ~mask) : fopen(path, "we");
	else if (!S_ISREG(old.st_mode))
		file = fopen(path, "we");
	else
		file = access(path, W_OK) ? NULL : open_draft(old.st_mode & 0777);
	if (!file)
		die("cannot write %s: %m", path);
	return file;
}

void outfile_commit(FILE *file)
{
	if (fflush(file) || ferror(file) || (*draft && fsync(fileno(file))) ||
	    (file != stdout && fclose(file)) || (*draft && rename(draft, target)))
		die("cannot write %s: %m", name);
	*draft = '\0';
}
