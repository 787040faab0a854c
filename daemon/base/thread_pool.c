#include "base/thread_pool.h"

#include <glib.h>
#include <pthread.h>

/* Enough that a thread finds a free slot while the owner is busy with a chunk of its own. */
#define SLOTS_PER_THREAD 3
#define STACK_BYTES (1 << 20)

struct pool_thread {
	struct thread_pool *pool;
	unsigned number;
	pthread_t id;
};

struct thread_pool {
	void (*prepare)(void *context);
	void *prepare_context;
	struct pool_thread *threads;
	unsigned size;

	GMutex mutex; /* of all that follows */
	GCond changed;
	unsigned prepared;
	bool closing;
	struct ordered_work work;
	bool open; /* next() may have more */
	bool in_next;
	size_t issued; /* chunks are counted from 0, and take the slots in turn */
	size_t taken;
	size_t released;
	size_t working;
	bool *finished; /* by slot */
};

unsigned thread_pool_size(const struct thread_pool *pool)
{
	return pool ? pool->size : 1;
}

size_t thread_pool_slots(const struct thread_pool *pool)
{
	return pool ? (size_t)pool->size * SLOTS_PER_THREAD : 1;
}

/* With the mutex held, which it lets go meanwhile. False if no chunk can be started now. */
static bool work_on_next(struct thread_pool *pool, unsigned thread)
{
	size_t slot;
	bool exists;

	if (!pool->open || pool->in_next ||
	    pool->issued - pool->released == thread_pool_slots(pool))
		return false;

	slot = pool->issued % thread_pool_slots(pool);
	pool->in_next = true;
	pool->working++;
	g_mutex_unlock(&pool->mutex);
	exists = pool->work.next(pool->work.context, slot);
	g_mutex_lock(&pool->mutex);
	pool->in_next = false;
	pool->open &= exists;
	if (exists) {
		pool->issued++;
		g_cond_broadcast(&pool->changed);
		g_mutex_unlock(&pool->mutex);
		pool->work.work(pool->work.context, thread, slot);
		g_mutex_lock(&pool->mutex);
		pool->finished[slot] = true;
	}
	pool->working--;
	g_cond_broadcast(&pool->changed);
	return true;
}

static void *serve(void *argument)
{
	const struct pool_thread *thread = argument;
	struct thread_pool *pool = thread->pool;

	if (pool->prepare)
		pool->prepare(pool->prepare_context);

	g_mutex_lock(&pool->mutex);
	pool->prepared++;
	g_cond_broadcast(&pool->changed);
	while (!pool->closing)
		if (!work_on_next(pool, thread->number))
			g_cond_wait(&pool->changed, &pool->mutex);
	g_mutex_unlock(&pool->mutex);
	return NULL;
}

struct thread_pool *thread_pool_new(unsigned count, void (*prepare)(void *context), void *context)
{
	struct thread_pool *pool;
	pthread_attr_t attributes;

	if (count < 2)
		return NULL;

	pool = g_new(struct thread_pool, 1);
	*pool = (struct thread_pool){ .prepare = prepare,
				      .prepare_context = context,
				      .threads = g_new0(struct pool_thread, count),
				      .finished = g_new0(bool, (size_t)count *SLOTS_PER_THREAD),
				      .size = 1 };
	g_mutex_init(&pool->mutex);
	g_cond_init(&pool->changed);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);

	g_mutex_lock(&pool->mutex);
	for (; pool->size < count; pool->size++) {
		struct pool_thread *thread = &pool->threads[pool->size];

		*thread = (struct pool_thread){ .pool = pool, .number = pool->size };
		if (pthread_create(&thread->id, &attributes, serve, thread) != 0)
			break;
	}
	while (pool->prepared + 1 < pool->size)
		g_cond_wait(&pool->changed, &pool->mutex);
	g_mutex_unlock(&pool->mutex);
	pthread_attr_destroy(&attributes);
	return pool;
}

void thread_pool_free(struct thread_pool *pool)
{
	if (!pool)
		return;

	g_mutex_lock(&pool->mutex);
	pool->closing = true;
	g_cond_broadcast(&pool->changed);
	g_mutex_unlock(&pool->mutex);
	for (unsigned i = 1; i < pool->size; i++)
		pthread_join(pool->threads[i].id, NULL);
	g_cond_clear(&pool->changed);
	g_mutex_clear(&pool->mutex);
	g_free(pool->finished);
	g_free(pool->threads);
	g_free(pool);
}

void thread_pool_start(struct thread_pool *pool, const struct ordered_work *work)
{
	g_mutex_lock(&pool->mutex);
	pool->work = *work;
	pool->open = true;
	pool->issued = pool->taken = pool->released = 0;
	memset(pool->finished, 0, thread_pool_slots(pool) * sizeof(*pool->finished));
	g_cond_broadcast(&pool->changed);
	g_mutex_unlock(&pool->mutex);
}

bool thread_pool_take(struct thread_pool *pool, size_t *ret_slot)
{
	const size_t slot = pool->taken % thread_pool_slots(pool);
	bool ready;

	g_mutex_lock(&pool->mutex);
	pool->released = pool->taken;
	g_cond_broadcast(&pool->changed);
	while (!pool->finished[slot] && (pool->open || pool->working))
		if (!work_on_next(pool, 0))
			g_cond_wait(&pool->changed, &pool->mutex);
	ready = pool->finished[slot];
	pool->finished[slot] = false;
	pool->taken += ready;
	g_mutex_unlock(&pool->mutex);
	*ret_slot = slot;
	return ready;
}

void thread_pool_stop(struct thread_pool *pool)
{
	g_mutex_lock(&pool->mutex);
	pool->open = false;
	while (pool->working)
		g_cond_wait(&pool->changed, &pool->mutex);
	g_mutex_unlock(&pool->mutex);
}

void thread_pool_run_ordered(struct thread_pool *pool, const struct ordered_work *work)
{
	size_t slot = 0;

	if (!pool) {
		while (work->next(work->context, slot)) {
			work->work(work->context, 0, slot);
			if (!work->merge(work->context, slot))
				break;
		}
		return;
	}

	thread_pool_start(pool, work);
	while (thread_pool_take(pool, &slot) && work->merge(work->context, slot))
		continue;
	thread_pool_stop(pool);
}
