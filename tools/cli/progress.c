// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "output.h"
#include "progress.h"

#define PROGRESS_DELAY_NS	500000000
#define PROGRESS_PERIOD_NS	100000000

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t progress_due;
static bool progress_shown;
static bool ticking;
static pthread_t ticker;
static sem_t ticker_stop;

static void show_progress(const char *what, struct label how_far)
{
	progress_shown = true;
	fprintf(stderr, "\r%s: %s\033[K", shortened(escaped(what).text, 60).text, how_far.text);
}

void progress(const char *what, uint64_t done, uint64_t total)
{
	uint64_t now = now_ns();

	if (!progress_due)
		progress_due = now + PROGRESS_DELAY_NS;
	if (now < progress_due)
		return;
	progress_due = now + PROGRESS_PERIOD_NS;
	if (takes_escapes(STDERR_FILENO))
		show_progress(what, total ? format_label("%.0f%%", 100.0 * done / total) :
					    format_count(done));
}

static void *tick(void *what)
{
	struct timespec due;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (unsigned int seconds = 1;; seconds++) {
		due.tv_sec++;
		if (!sem_clockwait(&ticker_stop, CLOCK_MONOTONIC, &due))
			return NULL;
		show_progress(what, format_label("%u s", seconds));
	}
}

void progress_begin(const char *what)
{
	sem_init(&ticker_stop, false, 0);
	ticking = takes_escapes(STDERR_FILENO) &&
		  !pthread_create(&ticker, NULL, tick, (void *)what);
}

void progress_end(void)
{
	if (ticking) {
		sem_post(&ticker_stop);
		pthread_join(ticker, NULL);
		ticking = false;
	}
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
	progress_due = 0;
}
