/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_BATCH_H
#define _TAGHEAP_BATCH_H

#include "call.h"

int th_batch_run(struct th_call *call, void *argument);

#endif /* _TAGHEAP_BATCH_H */
