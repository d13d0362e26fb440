/* SPDX-License-Identifier: GPL-2.0 */
/* Loading and unloading tagheap.ko. Both return 0 or -errno. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

int module_load(void);
int module_unload(void);

#endif
