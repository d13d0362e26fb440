// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. Whatever keeps a heap alive also keeps the module. */
#include <linux/module.h>

#include "debugfs/debugfs.h"
#include "device.h"
#include "heap/trim.h"

static int __init tagheap_init(void)
{
	int err = th_trim_start();

	if (err)
		return err;
	th_debugfs_init();
	err = misc_register(&th_device);
	if (err) {
		th_debugfs_exit();
		th_trim_stop();
	}
	return err;
}

static void __exit tagheap_exit(void)
{
	misc_deregister(&th_device);
	th_debugfs_exit();
	th_trim_stop();
}

module_init(tagheap_init);
module_exit(tagheap_exit);

MODULE_DESCRIPTION("Boundary-tagged heaps for drivers and for processes that share memory");
MODULE_LICENSE("GPL");
