/* SPDX-License-Identifier: GPL-2.0 */
/* What a kselftest includes: the kernel's harness and the helpers of this directory. */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <kselftest_harness.h>

#include "data.h"
#include "debugfs.h"
#include "device.h"
#include "system.h"

/* The runner limits each program. The harness's own 30 s would cut a soak short. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (24 * 3600)

#endif
