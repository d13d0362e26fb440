// SPDX-License-Identifier: GPL-2.0
/* The model that KUnit runs, built for user space. */
#include "tests/objects_model.c"
