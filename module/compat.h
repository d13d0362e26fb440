/* SPDX-License-Identifier: GPL-2.0 */
/* The sources use the newest kernel's interfaces. This supplies them on older ones. */
#ifndef _TAGHEAP_COMPAT_H
#define _TAGHEAP_COMPAT_H

#include <linux/gfp.h>
#include <linux/mmzone.h>
#include <linux/sched/mm.h>
#include <linux/version.h>

#ifndef __uninitialized
#define __uninitialized __attribute__((__uninitialized__))
#endif

#ifndef ACR_FLAGS_NONE
#define ACR_FLAGS_NONE MIGRATE_MOVABLE
#endif

#ifndef CONFIG_CONTIG_ALLOC
#define alloc_contig_range(start, end, flags, gfp) (-ENOMEM)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
#define mm_get_unmapped_area(...) current->mm->get_unmapped_area(__VA_ARGS__)
#elif LINUX_VERSION_CODE < KERNEL_VERSION(6, 19, 0)
#define mm_get_unmapped_area(...) mm_get_unmapped_area(current->mm, __VA_ARGS__)
#endif

#endif /* _TAGHEAP_COMPAT_H */
