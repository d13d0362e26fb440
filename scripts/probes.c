// SPDX-License-Identifier: GPL-2.0
/*
 * What differs between kernels. scripts/probe compiles each section alone, and
 * module/compat.h sees HAVE_X for each PROBE_X that the kernel accepted.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>

#ifdef PROBE_BARE_IMPORT_NS
MODULE_IMPORT_NS(DMA_BUF);
#endif

#ifdef PROBE_VM_FLAGS_SET
void probe(struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_PFNMAP);
}
#endif

#ifdef PROBE_GET_UNMAPPED_AREA
unsigned long probe(struct file *file)
{
	return mm_get_unmapped_area(file, 0, 0, 0, 0);
}
#endif

#ifdef PROBE_GET_UNMAPPED_AREA_OF_MM
unsigned long probe(struct mm_struct *mm, struct file *file)
{
	return mm_get_unmapped_area(mm, file, 0, 0, 0, 0);
}
#endif
