// SPDX-License-Identifier: GPL-2.0
/* Write a dump of a named heap to standard output. */
#include <err.h>
#include <linux/tagheap_dump.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <tagheap.h>
#include <unistd.h>

static void write_dump(int client)
{
	struct tagheap_dump dump = { .size = sizeof(dump) };
	char buffer[4096];
	ssize_t bytes;

	if (ioctl(client, TAGHEAP_DUMP, &dump))
		err(1, "dump");
	while ((bytes = read(dump.out_fd, buffer, sizeof(buffer))) > 0)
		fwrite(buffer, 1, bytes, stdout);
	if (bytes < 0 || fflush(stdout) || ferror(stdout))
		err(1, "copy");
	close(dump.out_fd);
}

int main(int argc, char **argv)
{
	struct tagheap *heap;

	if (argc != 2)
		errx(2, "usage: snapshot HEAP >FILE");
	heap = tagheap_open(argv[1], TAGHEAP_READ_ONLY, 0);
	if (!heap)
		errx(1, "%s", tagheap_error());
	write_dump(tagheap_client(heap));
	tagheap_close(heap);
}
