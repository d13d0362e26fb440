// SPDX-License-Identifier: GPL-2.0
/*
 * A hash map that counts words. It lives in a named heap, so every run finds it again.
 *
 *	cc hashmap.c -o hashmap $(pkg-config --cflags --libs tagheap)
 *	./hashmap add to be or not to be	# 8 processes share the work
 *	./hashmap show
 *	./hashmap drop
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tagheap.h>
#include <unistd.h>

#define HEAP_NAME	"hashmap"
#define BUCKETS		1024
#define WORKERS		8

/* Each process maps the heap at another address, so links are offsets. */
struct node {
	uint64_t next;
	uint64_t count;
	char word[];
};

/* tagheap protects its own books. The map needs its own locks. */
struct bucket {
	pthread_mutex_t lock;
	uint64_t first;
};

static struct tagheap *heap;

static void *checked(void *result)
{
	if (!result)
		errx(1, "%s", tagheap_error());
	return result;
}

/* Build a whole map and only then name it. If another process was first, use theirs. */
static struct bucket *find_map(void)
{
	struct bucket *map = tagheap_lookup(heap, "map"), *ours;
	pthread_mutexattr_t kind;

	if (map)
		return map;

	ours = checked(tagheap_alloc(heap, BUCKETS * sizeof(*ours), 0, TAGHEAP_SHARED));
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	for (int i = 0; i < BUCKETS; i++) {
		pthread_mutex_init(&ours[i].lock, &kind);
		ours[i].first = TAGHEAP_NO_OFFSET;
	}

	map = checked(tagheap_publish(heap, "map", ours));
	if (map != ours)
		tagheap_free(heap, ours);
	return map;
}

/* Every change is one store, so a holder that died has left nothing to repair. */
static void lock(struct bucket *bucket)
{
	if (pthread_mutex_lock(&bucket->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&bucket->lock);
}

static unsigned int hash(const char *word)
{
	unsigned int sum = 0;

	while (*word)
		sum = sum * 31 + (unsigned char)*word++;
	return sum % BUCKETS;
}

static void count(struct bucket *map, const char *word)
{
	struct bucket *bucket = &map[hash(word)];
	size_t bytes = strlen(word) + 1;
	struct node *node;

	lock(bucket);
	node = tagheap_pointer(heap, bucket->first);
	while (node && strcmp(node->word, word))
		node = tagheap_pointer(heap, node->next);

	if (node) {
		node->count++;
	} else {
		/* The heap owns the node, which so outlives this process. */
		node = checked(tagheap_alloc(heap, sizeof(*node) + bytes, 0, TAGHEAP_SHARED));
		node->next = bucket->first;
		node->count = 1;
		memcpy(node->word, word, bytes);
		__atomic_store_n(&bucket->first, tagheap_offset(heap, node), __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&bucket->lock);
}

static int add(struct bucket *map, char **words, int total)
{
	int status, failed = 0;

	for (int worker = 0; worker < WORKERS; worker++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (pid)
			continue;
		for (int i = worker; i < total; i += WORKERS)
			count(map, words[i]);
		exit(0);
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}

static int show(struct bucket *map)
{
	for (struct bucket *bucket = map; bucket < map + BUCKETS; bucket++) {
		lock(bucket);
		for (struct node *node = tagheap_pointer(heap, bucket->first); node;
		     node = tagheap_pointer(heap, node->next))
			printf("%llu %s\n", (unsigned long long)node->count, node->word);
		pthread_mutex_unlock(&bucket->lock);
	}
	return 0;
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";

	if (!strcmp(command, "add")) {
		heap = checked(tagheap_open(HEAP_NAME, TAGHEAP_CREATE, 0));
		return add(find_map(), argv + 2, argc - 2);
	}
	if (!strcmp(command, "show")) {
		heap = checked(tagheap_open(HEAP_NAME, 0, 0));
		return show(find_map());
	}
	if (strcmp(command, "drop"))
		errx(2, "usage: hashmap add WORD... | show | drop");
	if (tagheap_unlink(HEAP_NAME))
		errx(1, "%s", tagheap_error());
	return 0;
}
