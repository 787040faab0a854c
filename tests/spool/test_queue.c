#include "spool/queue.h"
#include "support/test.h"

static void fill_by_scan(struct queue *queue)
{
	for (unsigned i = 0; i <= QUEUE_LIMIT; i++) {
		g_autofree char *path = g_strdup_printf("/s/%u", i);

		queue_notice(queue, path, 1, 10, HINT_SEEN, 1 + i);
	}
}

TEST(a_scan_does_not_restart_the_quiet_time_but_a_change_does)
{
	AUTO(queue) queue = queue_new();

	queue_notice(queue, "/s/a", 1, 10, HINT_RENAMED, 100);
	struct queued_file *waiting = queue_first(queue, LANE_SMALL);
	queue_take(waiting);
	queue_hold(queue, waiting, 900);

	queue_notice(queue, "/s/a", 1, 10, HINT_SEEN, 200);
	assert_int_equal(waiting->due_usec, 900);
	assert_int_equal(waiting->changed_usec, 100);
	assert_true(waiting->renamed);

	queue_notice(queue, "/s/a", 2, QUEUE_LARGE_BYTES, HINT_SEEN, 300);
	assert_int_equal(waiting->due_usec, 300);
	assert_int_equal(waiting->changed_usec, 300);
	assert_int_equal(waiting->noticed_usec, 100);
	assert_false(waiting->renamed);
	assert_null(queue_first(queue, LANE_SMALL));
	assert_ptr_equal(queue_first(queue, LANE_LARGE), waiting);
}

TEST(a_hint_during_a_check_is_not_lost)
{
	AUTO(queue) queue = queue_new();

	queue_notice(queue, "/s/a", 1, 10, HINT_SEEN, 100);
	struct queued_file *waiting = queue_first(queue, LANE_SMALL);
	queue_take(waiting);
	queue_notice(queue, "/s/a", 1, 10, HINT_WRITTEN, 200);
	assert_null(queue_first(queue, LANE_SMALL));
	queue_hold(queue, waiting, 900);
	assert_true(waiting->due_usec <= 200);
}

TEST(arrivals_pass_a_full_backlog_in_their_own_order)
{
	AUTO(queue) queue = queue_new();

	fill_by_scan(queue);
	queue_notice(queue, "/s/first", 1, 10, HINT_RENAMED, QUEUE_LIMIT + 2);
	queue_notice(queue, "/s/second", 1, 10, HINT_WRITTEN, QUEUE_LIMIT + 3);
	assert_string_equal(queue_first(queue, LANE_SMALL)->path, "/s/first");
	queue_remove(queue, queue_first(queue, LANE_SMALL));
	assert_string_equal(queue_first(queue, LANE_SMALL)->path, "/s/second");
}

TEST(a_full_queue_asks_for_a_scan_once_it_has_room)
{
	AUTO(queue) queue = queue_new();
	uint64_t oldest_usec = 0;

	fill_by_scan(queue);
	assert_int_equal(queue_length(queue), QUEUE_LIMIT);
	while (!queue_wants_scan(queue))
		queue_remove(queue, queue_first(queue, LANE_SMALL));

	assert_false(queue_wants_scan(queue));
	assert_int_equal(queue_measure(queue, "/s", &oldest_usec), QUEUE_LIMIT / 2);
	assert_int_equal(oldest_usec, 1 + QUEUE_LIMIT / 2);
	assert_int_equal(queue_measure(queue, "/s/1", &oldest_usec), 0);
}
