// SPDX-License-Identifier: GPL-2.0
/* tagheap record: run a program with tools/record preloaded, and write what it reports. */
#include <kernel_shim.h>
#include <linux/tagheap.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "idmap.h"
#include "outfile.h"
#include "output.h"
#include "record/ring.h"

#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127
#define EXIT_SIGNALLED	128

asm(".pushsection .rodata\n"
	"preload_start: .incbin \"" PRELOAD_FILE "\"\n"
	"preload_end:\n"
	".popsection");
#define EMBEDDED(name) extern const char name[] __attribute__((visibility("hidden")))
EMBEDDED(preload_start);
EMBEDDED(preload_end);

struct recorder {
	struct ring *ring;
	FILE *file;
	struct idmap live;	/* from an address to its id */
	uint32_t next_id;
	uint64_t ops;
	bool started;
};

static pid_t program;

/* printf() would take most of the recorder's time, and hold the program up. */
static void put_number(uint64_t number, FILE *file)
{
	char digits[20];
	size_t count = 0;

	do {
		digits[count++] = '0' + number % 10;
	} while (number /= 10);
	putc_unlocked(' ', file);
	while (count)
		putc_unlocked(digits[--count], file);
}

static void put_op(struct recorder *recorder, char letter, uint32_t id, const struct event *event)
{
	putc_unlocked(letter, recorder->file);
	put_number(id, recorder->file);
	if (event)
		put_number(event->size, recorder->file);
	if (event && event->align > TAGHEAP_MIN_ALIGN)
		put_number(BIT_ULL(order_base_2(event->align) % 64), recorder->file);
	putc_unlocked('\n', recorder->file);
	recorder->ops++;
}

static void put_free(void *recorder, uint32_t id)
{
	put_op(recorder, 'f', id, NULL);
}

/* A block that was allocated before recording began has no id, and its free is left out. */
static void take_event(struct recorder *recorder, const struct event *event)
{
	uint32_t id = event->from ? idmap_remove(&recorder->live, event->from) : NO_ID;

	if (event->to) {
		char letter = id == NO_ID ? 'a' : 'r';

		if (id == NO_ID)
			id = recorder->next_id++ % NO_ID;
		if (idmap_set(&recorder->live, event->to, id))
			die("out of memory");
		put_op(recorder, letter, id, event);
	} else if (id != NO_ID) {
		put_free(recorder, id);
	} else if (!event->from) {
		/* After an exec, the blocks of the program before are gone. */
		idmap_for_each(&recorder->live, put_free, recorder);
		idmap_clear(&recorder->live);
		recorder->started = true;
	}
}

/* Returns whether there was anything to take. */
static bool drain(struct recorder *recorder)
{
	struct ring *ring = recorder->ring;
	uint64_t at = ring->read, count = min_t(uint64_t, ring->written - at, RING_EVENTS / 8);

	for (uint64_t i = 0; i < count; i++)
		take_event(recorder, &ring->events[(at + i) % RING_EVENTS]);
	ring->read = at + count;
	return count;
}

/* Others open such a file through /proc, so the program is left no descriptor to trip over. */
static int memory_file(const char *name, struct label *path)
{
	int fd = memfd_create(name, MFD_CLOEXEC);

	*path = format_label("/proc/%d/fd/%d", getpid(), fd);
	if (fd < 0 || access(path->text, R_OK))
		die("cannot share a file through /proc: %m");
	return fd;
}

static void offer_preload(void)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	size_t size = preload_end - preload_start;
	struct label path;
	char *list;

	if (write(memory_file("tagheap-preload", &path), preload_start, size) != size ||
	    asprintf(&list, "%s%s%s", path.text, *others ? ":" : "", others) < 0 ||
	    setenv("LD_PRELOAD", list, true))
		die("cannot set up the recorder: %m");
	free(list);
}

static struct ring *offer_ring(void)
{
	struct label path;
	int fd = memory_file("tagheap-ring", &path);
	struct ring *ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED || ftruncate(fd, sizeof(*ring)) ||
	    setenv(RING_VARIABLE, path.text, true))
		die("cannot set up the recorder: %m");
	ring->recorder = getpid();
	return ring;
}

/* The terminal signals the program itself. */
static void pass_on(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_KERNEL)
		kill(program, number);
}

/* A signal ends the program, not the recorder, so the trace up to there is kept. */
static void start_program(struct ring *ring, char **argv)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	signal(SIGCHLD, SIG_DFL);
	program = fork();
	if (program < 0)
		die("cannot start %s: %m", *argv);
	for (size_t i = 0; program && i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (program)
		return;

	ring->program = getpid();
	execvp(*argv, argv);
	ring->exec_error = errno;
	_exit(EXIT_CANNOT_RUN);
}

static int follow_program(struct recorder *recorder)
{
	unsigned int nap = RING_NAP_US;
	int status;

	while (!waitpid(program, &status, WNOHANG)) {
		if (drain(recorder)) {
			nap = RING_NAP_US;
		} else {
			usleep(nap);
			nap = min(2 * nap, 64U * RING_NAP_US);
		}
	}
	while (drain(recorder))
		;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

static int run_record(int argc, char **argv)
{
	const char *path = NULL;
	const struct option_spec options[] = {
		OPT_TEXT('o', "output", "FILE", &path, "where to write the trace; required"),
		{},
	};
	char **command = parse_options(argc, argv, options);
	struct recorder recorder = {};
	int status, err;

	if (!path)
		usage_error("record needs -o FILE");
	recorder.file = outfile_open(path);
	recorder.ring = offer_ring();
	offer_preload();
	start_program(recorder.ring, command);
	status = follow_program(&recorder);

	err = recorder.ring->exec_error;
	if (err) {
		complain("cannot run %s: %s", *command, strerror(err));
		return err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}
	if (!recorder.started)
		die("%s did not load the recorder: it is static, set-uid or for another machine",
		    *command);
	if (!recorder.ops)
		die("%s did not call malloc. Its children are not recorded", *command);
	outfile_commit(recorder.file);
	complain("%s: %s, %s never freed", path, format_counted(recorder.ops, "operation").text,
		 format_counted(recorder.live.used, "block").text);
	idmap_clear(&recorder.live);
	return status;
}

static const struct command record_command = {
	.name = "record",
	.group = GROUP_TRACE,
	.operands = "-o FILE -- COMMAND [ARGUMENT]...",
	.least = 1,
	.most = INT_MAX,
	.runs_program = true,
	.summary = "write a trace of a program's malloc calls",
	.details =
		"All threads of COMMAND are recorded, also across exec, but not its children. It\n"
		"must be linked dynamically. The trace is kept if it crashes or is interrupted,\n"
		"and the exit status is COMMAND's.\n",
	.examples =
		"  tagheap record -o sort.rep -- sort /etc/passwd\n"
		"  tagheap replay --native sort.rep\n",
	.run = run_record,
};

REGISTER_COMMAND(record_command);
