/* SPDX-License-Identifier: GPL-2.0 */
/* An output file that appears whole or not at all. Only one is open at a time. */
#ifndef _TAGHEAP_OUTFILE_H
#define _TAGHEAP_OUTFILE_H

#include <stdio.h>

/*
 * Both exit on failure. "-" is standard output; a device or a pipe is written
 * directly. If the tool ends between the two, whatever was at @path stays.
 */
FILE *outfile_open(const char *path);
void outfile_commit(FILE *file);

#endif /* _TAGHEAP_OUTFILE_H */
