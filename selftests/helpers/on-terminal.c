// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: on-terminal [TEXT KEYS]... -- COMMAND [ARGUMENT]...
 * Run a command on a terminal of 80 by 24, and copy what it shows to standard
 * output. Whenever the next TEXT has appeared, type its KEYS.
 */
#include <err.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char shown[1 << 20];
	char **step = argv + 1, **command = step, *unseen = shown, *end = shown;
	int terminal, status;
	ssize_t more;

	while (*command && strcmp(*command, "--"))
		command++;
	if (!*command || !command[1] || (command - step) % 2)
		errx(2, "usage: on-terminal [TEXT KEYS]... -- COMMAND [ARGUMENT]...");

	switch (forkpty(&terminal, NULL, NULL, &(struct winsize){ .ws_row = 24, .ws_col = 80 })) {
	case -1:
		err(1, "forkpty");
	case 0:
		execvp(command[1], command + 1);
		err(127, "%s", command[1]);
	}

	while ((more = read(terminal, end, shown + sizeof(shown) - 1 - end)) > 0) {
		end += more;
		for (; step < command && strstr(unseen, step[0]); step += 2) {
			dprintf(terminal, "%s", step[1]);
			unseen = end;
		}
	}
	close(terminal);
	fputs(shown, stdout);
	return wait(&status) < 0 || status || step < command;
}
