// SPDX-License-Identifier: GPL-2.0
/* The model test of the KUnit module, built for user space. */
#include "tests/core_model.c"
