// SPDX-License-Identifier: GPL-2.0
#define NDEBUG
#include <boost/interprocess/managed_shared_memory.hpp>
#include <cstring>

#include "boost.h"

using namespace boost::interprocess;
using chain = managed_shared_memory::multiallocation_chain;

static const char segment_name[] = "tagheap-bench";
static managed_shared_memory segment;

void boost_create(size_t bytes)
{
	segment = managed_shared_memory(create_only, segment_name, bytes);
}

void boost_destroy(void)
{
	segment = managed_shared_memory();
	shared_memory_object::remove(segment_name);
}

void boost_visit(void)
{
	managed_shared_memory visit(open_only, segment_name);
}

void *boost_alloc(size_t bytes)
{
	return segment.allocate(bytes);
}

void *boost_aligned(size_t align, size_t bytes)
{
	return segment.allocate_aligned(bytes, align);
}

/* Boost has no realloc(). This is the quickest that its calls allow. */
void *boost_resize(void *block, size_t bytes)
{
	size_t old = segment.get_segment_manager()->size(block), got = bytes;
	char *reused = static_cast<char *>(block), *moved;

	if (bytes <= old)
		return block;
	moved = segment.allocation_command<char>(expand_fwd | allocate_new, bytes, got, reused);
	if (!reused) {
		std::memcpy(moved, block, old);
		segment.deallocate(block);
	}
	return moved;
}

void boost_free(void *block)
{
	segment.deallocate(block);
}

void boost_alloc_many(size_t bytes, void **blocks, size_t count)
{
	chain many;

	segment.allocate_many(bytes, count, many);
	for (size_t i = 0; i < count; i++)
		blocks[i] = ipcdetail::to_raw_pointer(many.pop_front());
}

void boost_free_many(void **blocks, size_t count)
{
	chain many;

	for (size_t i = 0; i < count; i++)
		many.push_back(blocks[i]);
	segment.deallocate_many(many);
}

void boost_construct(const char *name)
{
	segment.construct<long>(name)();
}

void *boost_find(const char *name)
{
	return segment.find<long>(name).first;
}
