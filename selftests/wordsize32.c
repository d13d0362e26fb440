// SPDX-License-Identifier: GPL-2.0
/* The same program, built for i386. */
#include "helpers/wordsize.c"
