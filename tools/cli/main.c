// SPDX-License-Identifier: GPL-2.0
/* Alone here, so that tests and benchmarks can link the rest of the tool. */
#include "command.h"

int main(int argc, char **argv)
{
	return run_command(argc, argv);
}
