/* Which process each thread number belonged to at each time. The kernel reuses the numbers. */
#ifndef PERFVET_PROCESS_THREADS_H
#define PERFVET_PROCESS_THREADS_H

#include "process/pokes.h"

struct threads {
	GArray *owners;
	GHashTable *latest_by_tid; /* one more than its index in `owners`, until they are sorted */
};

void threads_init(struct threads *threads);
void threads_done(struct threads *threads);

/* A record showed the thread in that process. Records may come out of time order. */
void threads_note(struct threads *threads, uint32_t pid, uint32_t tid, uint64_t time);

/* Once, after the last note and before any look-up. */
void threads_sort(struct threads *threads);

/* A thread that no record describes is taken for a process. */
uint32_t threads_pid_at(const struct threads *threads, uint32_t tid, uint64_t time);

/* Whether the number stood for threads of more than one process during `span`. */
bool threads_number_reused(const struct threads *threads, uint32_t tid, struct time_span span);

#endif
