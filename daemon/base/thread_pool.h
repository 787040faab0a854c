/*
 * Threads that work on the chunks of one job side by side, while their owner takes the results in
 * order. Whatever depends on order is left to the owner, so results do not depend on the threads.
 */
#ifndef PERFVET_BASE_THREAD_POOL_H
#define PERFVET_BASE_THREAD_POOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

/* What one thread writes often is aligned to this, away from what other threads read. */
#define CACHE_LINE_BYTES 64

struct thread_pool;

/*
 * Starts up to `count` - 1 threads, as many as the system allows; the caller is the last. Each runs
 * `prepare`, if given, before this returns. All other functions take NULL for a pool of one.
 */
struct thread_pool *thread_pool_new(unsigned count, void (*prepare)(void *context), void *context);
void thread_pool_free(struct thread_pool *pool);
DEFINE_AUTO(thread_pool)

/* Threads are numbered from 0, which is the owner. */
unsigned thread_pool_size(const struct thread_pool *pool);

/*
 * How many chunks can be under way at once. The caller keeps an array of that many, and the
 * callbacks are told which slot of it to use.
 */
size_t thread_pool_slots(const struct thread_pool *pool);

struct ordered_work {
	/* Sets up the next chunk; false if there is none. On any thread, but one call at a time. */
	bool (*next)(void *context, size_t slot);
	/* On any thread, beside other calls of all three. */
	void (*work)(void *context, unsigned thread, size_t slot);
	/* For thread_pool_run_ordered(): on the owner, in next()'s order. False ends the job. */
	bool (*merge)(void *context, size_t slot);
	void *context;
};

void thread_pool_run_ordered(struct thread_pool *pool, const struct ordered_work *work);

/*
 * The same for an owner that pulls the chunks, with no `merge`. The pool must not be NULL. A slot
 * is the owner's until the next call. thread_pool_take() returns false after the last chunk, and
 * thread_pool_stop() waits for any that are under way.
 */
void thread_pool_start(struct thread_pool *pool, const struct ordered_work *work);
bool thread_pool_take(struct thread_pool *pool, size_t *ret_slot);
void thread_pool_stop(struct thread_pool *pool);

#endif
