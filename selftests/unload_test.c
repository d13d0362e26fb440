// SPDX-License-Identifier: GPL-2.0
/*
 * The module cannot be unloaded while it is in use, and leaves nothing when it is.
 *
 * Needs: CONFIG_DEBUG_FS CONFIG_DMA_SHARED_BUFFER
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/harness.h"
#include "lib/module.h"

FIXTURE(unload) {
	struct client heap;
};

FIXTURE_SETUP(unload)
{
	must(client_create(&self->heap, 0));
	must(dev_alloc(self->heap.fd, MiB(1), getpagesize(), 0));
	pattern_fill(self->heap.base, MiB(1), 1);
}

/* Every test ends by letting go of the one thing that held the module. */
FIXTURE_TEARDOWN(unload)
{
	EXPECT_TRUE(eventually(!module_unload()));
	EXPECT_NE(0, access(TAGHEAP_DEVICE, F_OK));
	EXPECT_NE(0, access(DEBUGFS_ROOT, F_OK));
	EXPECT_EQ(0, module_load());
	EXPECT_EQ(0, heap_count());
}

/* Close all of the heap but @fd, and tell whether that holds the module until it is closed. */
static bool holds_module(struct client *heap, int fd)
{
	int err;

	must(fd);
	client_close(heap);
	err = module_unload();
	close(fd);
	return err == -EWOULDBLOCK;
}

TEST_F(unload, client_without_a_heap)
{
	EXPECT_TRUE(holds_module(&self->heap, dev_open()));
}

TEST_F(unload, descriptor)
{
	EXPECT_TRUE(holds_module(&self->heap, dev_descriptor(self->heap.fd, 0)));
}

TEST_F(unload, dma_buf)
{
	struct tagheap_export export = {};

	must(dev_ioctl(self->heap.fd, TAGHEAP_EXPORT, &export));
	EXPECT_TRUE(holds_module(&self->heap, export.out_fd));
}

TEST_F(unload, debugfs_file)
{
	char path[64];

	snprintf(path, sizeof(path), DEBUGFS_ROOT "/%u/map", self->heap.id);
	EXPECT_TRUE(holds_module(&self->heap, open(path, O_RDONLY)));
}

TEST_F(unload, mapping)
{
	char *base = self->heap.base;

	self->heap.base = NULL;
	client_close(&self->heap);
	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	EXPECT_TRUE(pattern_holds(base, MiB(1), 1));
	must(munmap(base, self->heap.span));
}

/* It may be all that there is of somebody's data. */
TEST_F(unload, named_heap)
{
	client_close(&self->heap);
	must(client_open(&self->heap,
			 (struct tagheap_open){ .name = "lasting", .flags = TAGHEAP_CREATE }));
	client_close(&self->heap);
	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	EXPECT_EQ(0, dev_unlink("lasting"));
}

/* A trim is pending when the heap goes, and a reader and an opener keep trying. */
TEST_F(unload, over_and_over_among_users)
{
	pid_t child;

	client_close(&self->heap);
	child = must(fork());
	while (!child) {
		free(file_read(DEBUGFS_ROOT "/heaps"));
		if (!client_create(&self->heap, 0)) {
			free(debugfs_read(self->heap.id, "map"));
			client_close(&self->heap);
		}
		usleep(20000);
	}

	for (__u64 cycle = soak_size(4, 100); cycle--;) {
		must(client_create(&self->heap, 0));
		must(dev_free(self->heap.fd, must(dev_alloc(self->heap.fd, MiB(8), 0, 0))));
		client_close(&self->heap);
		EXPECT_TRUE(eventually(!module_unload()));
		EXPECT_EQ(0, module_load());
	}
	EXPECT_EQ(-SIGKILL, kill_child(child));
}

TEST_HARNESS_MAIN
