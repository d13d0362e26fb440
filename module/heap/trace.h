/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. Any heap grows and trims; only drivers' calls allocate and free here. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tagheap

#if !defined(_TAGHEAP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TAGHEAP_TRACE_H

#include <linux/tracepoint.h>

#include "heap/range.h"

TRACE_EVENT(tagheap_alloc,
	    TP_PROTO(const struct th_heap *heap, unsigned long caller, unsigned long address,
		     size_t size, size_t align, int error),
	    TP_ARGS(heap, caller, address, size, align, error),
	    TP_STRUCT__entry(__field(u32, heap)
			     __field(int, error)
			     __field(unsigned long, caller)
			     __field(const void *, address)
			     __field(size_t, size)
			     __field(size_t, align)),
	    TP_fast_assign(__entry->heap = heap->id;
			   __entry->error = error;
			   __entry->caller = caller;
			   __entry->address = (void *)address;
			   __entry->size = size;
			   __entry->align = align;),
	    TP_printk("heap=%u caller=%pS address=%p size=%zu align=%zu error=%d", __entry->heap,
		      (void *)__entry->caller, __entry->address, __entry->size, __entry->align,
		      __entry->error)
);

TRACE_EVENT(tagheap_free,
	    TP_PROTO(const struct th_heap *heap, unsigned long caller, unsigned long address,
		     int error),
	    TP_ARGS(heap, caller, address, error),
	    TP_STRUCT__entry(__field(u32, heap)
			     __field(int, error)
			     __field(unsigned long, caller)
			     __field(const void *, address)),
	    TP_fast_assign(__entry->heap = heap->id;
			   __entry->error = error;
			   __entry->caller = caller;
			   __entry->address = (void *)address;),
	    TP_printk("heap=%u caller=%pS address=%p error=%d", __entry->heap,
		      (void *)__entry->caller, __entry->address, __entry->error)
);

DECLARE_EVENT_CLASS(tagheap_range,
		    TP_PROTO(const struct th_heap *heap, const struct th_range *range),
		    TP_ARGS(heap, range),
		    TP_STRUCT__entry(__field(u32, heap)
				     __field(u64, offset)
				     __field(u64, bytes)
				     __field(u64, capacity)),
		    TP_fast_assign(__entry->heap = heap->id;
				   __entry->offset = th_heap_scale(heap, range->offset);
				   __entry->bytes = th_heap_scale(heap, range->bytes);
				   __entry->capacity =
					th_heap_scale(heap, th_heap_capacity(heap));),
		    TP_printk("heap=%u offset=%#llx bytes=%llu capacity=%llu", __entry->heap,
			      __entry->offset, __entry->bytes, __entry->capacity)
);

DEFINE_EVENT(tagheap_range, tagheap_grow,
	     TP_PROTO(const struct th_heap *heap, const struct th_range *range),
	     TP_ARGS(heap, range)
);

DEFINE_EVENT(tagheap_range, tagheap_trim,
	     TP_PROTO(const struct th_heap *heap, const struct th_range *range),
	     TP_ARGS(heap, range)
);

#endif /* _TAGHEAP_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH heap
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
