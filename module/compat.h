/* SPDX-License-Identifier: GPL-2.0 */
/* The sources use the newest kernel's interfaces. This supplies them on older ones. */
#ifndef _TAGHEAP_COMPAT_H
#define _TAGHEAP_COMPAT_H

#include <linux/gfp.h>
#include <linux/mmzone.h>
#include <linux/module.h>
#include <linux/sched/mm.h>

/* Made by the build, from scripts/probes.c. */
#include "probed.h"

#ifdef HAVE_BARE_IMPORT_NS
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)
#endif

#ifndef HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#ifndef __uninitialized
#define __uninitialized __attribute__((__uninitialized__))
#endif

#ifndef ACR_FLAGS_NONE
#define ACR_FLAGS_NONE MIGRATE_MOVABLE
#endif

#ifndef CONFIG_CONTIG_ALLOC
static inline int alloc_contig_range(unsigned long start, unsigned long end, int flags, gfp_t gfp)
{
	return -ENOMEM;
}
#endif

#if defined(HAVE_GET_UNMAPPED_AREA_OF_MM)
#define mm_get_unmapped_area(...) mm_get_unmapped_area(current->mm, __VA_ARGS__)
#elif !defined(HAVE_GET_UNMAPPED_AREA)
#define mm_get_unmapped_area(...) current->mm->get_unmapped_area(__VA_ARGS__)
#endif

#endif /* _TAGHEAP_COMPAT_H */
