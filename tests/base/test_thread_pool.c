#include <glib.h>

#include "base/thread_pool.h"
#include "support/test.h"

#define PIECES 500

struct squares {
	unsigned slots[64];
	unsigned issued;
	unsigned merged;
	unsigned stop_after;
	int prepared;
	bool in_order;
};

static void prepare(void *context)
{
	g_atomic_int_inc(&((struct squares *)context)->prepared);
}

static bool next(void *context, size_t slot)
{
	struct squares *squares = context;

	squares->slots[slot] = squares->issued;
	return squares->issued++ < PIECES;
}

static void work(void *context, G_GNUC_UNUSED unsigned thread, size_t slot)
{
	struct squares *squares = context;

	/* So that later pieces overtake this one. */
	if (squares->slots[slot] % 50 == 0)
		g_usleep(1000);
	squares->slots[slot] *= squares->slots[slot];
}

static bool merge(void *context, size_t slot)
{
	struct squares *squares = context;

	squares->in_order &= squares->slots[slot] == squares->merged * squares->merged;
	return ++squares->merged != squares->stop_after;
}

TEST(pieces_are_merged_in_order_and_a_job_can_end_early_with_any_number_of_threads)
{
	for (unsigned threads = 1; threads <= 5; threads++) {
		struct squares squares = { .prepared = 0 };
		const struct ordered_work job = { next, work, merge, &squares };
		AUTO(thread_pool) pool = thread_pool_new(threads, prepare, &squares);

		assert_int_equal(squares.prepared, threads - 1);
		for (unsigned stop_after = 0; stop_after <= 70; stop_after += 35) {
			squares = (struct squares){ .stop_after = stop_after, .in_order = true };
			thread_pool_run_ordered(pool, &job);
			assert_true(squares.in_order);
			assert_int_equal(squares.merged, stop_after ?: PIECES);
		}
	}
}
