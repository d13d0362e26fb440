// SPDX-License-Identifier: GPL-2.0
/* A program whose malloc calls are known, for "tagheap record". Usage: calls SCENE */
#include <kernel_shim.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS		4
#define ROUNDS		50000

/* Keeps the compiler from leaving a call out, or working out its result. */
#define opaque(value) ({ typeof(value) v_ = (value); asm volatile("" : "+r"(v_)); v_; })

static void every_call(void)
{
	void *a = opaque(malloc(100)), *b = opaque(calloc(3, 7)), *c;

	a = opaque(realloc(a, 500000));
	assert(!opaque(realloc(opaque(a), opaque(~0UL))) && !opaque(malloc(opaque(~0UL))));
	assert(errno == ENOMEM);
	free(b);
	free(opaque(NULL));
	assert(!posix_memalign(&c, 256, 10));
	c = opaque(reallocarray(c, 5, 8));
	opaque(aligned_alloc(64, 128));
	opaque(memalign(8, 24));
	opaque(realloc(opaque(NULL), 0));
	opaque(realloc(c, 0));
	free(a);
}

/* Each block is resized and freed by whichever thread comes by next. */
static void *pass_blocks(void *unused)
{
	static void *_Atomic passed;

	for (int i = 0; i < ROUNDS; i++) {
		void *block = atomic_exchange(&passed, malloc(77));

		if (block)
			free(opaque(realloc(block, 777)));
	}
	return NULL;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert(!pthread_create(&ids[i], NULL, pass_blocks, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

static void fork_then_exec(const char *self)
{
	int status;

	opaque(malloc(11));
	if (!fork()) {
		opaque(malloc(22));
		execl(self, self, "every-call", NULL);
	}
	assert(wait(&status) > 0 && !status);
	execl(self, self, "killed", NULL);
}

int main(int argc, char **argv)
{
	assert(argc == 2);
	if (!strcmp(argv[1], "every-call")) {
		every_call();
	} else if (!strcmp(argv[1], "threads")) {
		threads();
	} else if (!strcmp(argv[1], "fork-then-exec")) {
		fork_then_exec("/proc/self/exe");
	} else if (!strcmp(argv[1], "killed")) {
		opaque(malloc(33));
		raise(SIGKILL);
	} else if (!strcmp(argv[1], "interrupted")) {
		opaque(malloc(44));
		kill(getppid(), SIGTERM);
		pause();
	}
	return 0;
}
