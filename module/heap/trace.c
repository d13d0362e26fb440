// SPDX-License-Identifier: GPL-2.0
/* The one definition of each tracepoint. */
#define CREATE_TRACE_POINTS
#include "trace.h"
