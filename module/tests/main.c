// SPDX-License-Identifier: GPL-2.0
/* What the suites in tagheap_kunit.ko share. */
#include <linux/module.h>

#include "main.h"

bool th_test_soak;
module_param_named(soak, th_test_soak, bool, 0444);
MODULE_PARM_DESC(soak, "Run the tests at full size");

MODULE_DESCRIPTION("KUnit suites of tagheap");
MODULE_LICENSE("GPL");
