// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <tagheap.h>

int main(void)
{
	struct tagheap *heap = tagheap_open(NULL, 0, 64 << 20);
	char *text = heap ? tagheap_malloc(heap, 100) : NULL;

	if (!text)
		errx(1, "%s", tagheap_error());
	printf("%zu bytes at offset %llu\n", tagheap_usable_size(heap, text),
	       (unsigned long long)tagheap_offset(heap, text));
	tagheap_free(heap, text);
	tagheap_close(heap);
}
