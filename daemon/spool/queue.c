#include "spool/queue.h"

#include "base/each.h"
#include "base/path.h"
#include "base/search.h"

/* A writer usually closes a new file within this time, which saves a look at half of it. */
#define CREATED_DELAY_USEC (200 * G_TIME_SPAN_MILLISECOND)

struct queue {
	GHashTable *by_path; /* owns the struct queued_file */
	GSequence *lanes[LANE_COUNT];
	bool overflowed;
};

static void destroy_waiting(void *data)
{
	struct queued_file *waiting = data;

	g_free(waiting->path);
	g_free(waiting);
}

struct queue *queue_new(void)
{
	struct queue *queue = g_new0(struct queue, 1);

	queue->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_waiting);
	for (size_t lane = 0; lane < LANE_COUNT; lane++)
		queue->lanes[lane] = g_sequence_new(NULL);
	return queue;
}

void queue_free(struct queue *queue)
{
	if (!queue)
		return;
	for (size_t lane = 0; lane < LANE_COUNT; lane++)
		g_sequence_free(queue->lanes[lane]);
	g_hash_table_unref(queue->by_path);
	g_free(queue);
}

static int compare_due(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct queued_file *left = a, *right = b;

	return COMPARE(left->due_usec, right->due_usec)
		       ?: COMPARE(left->noticed_usec, right->noticed_usec);
}

/* What has just arrived goes ahead of a backlog that a scan or a recheck brought up. */
static uint64_t due_after(enum hint hint, uint64_t now_usec)
{
	if (hint == HINT_SEEN)
		return now_usec;
	return hint == HINT_CREATED ? now_usec + CREATED_DELAY_USEC : 0;
}

static void enter_lane(struct queue *queue, struct queued_file *waiting)
{
	waiting->position =
		g_sequence_insert_sorted(queue->lanes[waiting->lane], waiting, compare_due, NULL);
}

static void leave_lane(struct queued_file *waiting)
{
	g_clear_pointer(&waiting->position, g_sequence_remove);
}

void queue_notice(struct queue *queue, const char *path, uint64_t version, uint64_t size_bytes,
		  enum hint hint, uint64_t now_usec)
{
	struct queued_file *waiting = g_hash_table_lookup(queue->by_path, path);
	const bool taken = waiting && !waiting->position;
	const bool changed = !waiting || waiting->version != version;

	if (!changed && hint == HINT_SEEN)
		return;
	if (!waiting) {
		if (queue_length(queue) >= (hint == HINT_SEEN ? QUEUE_LIMIT : 2 * QUEUE_LIMIT)) {
			queue->overflowed = true;
			return;
		}
		waiting = g_new(struct queued_file, 1);
		*waiting = (struct queued_file){ .path = g_strdup(path),
						 .noticed_usec = now_usec,
						 .due_usec = UINT64_MAX };
		g_hash_table_insert(queue->by_path, waiting->path, waiting);
	}

	leave_lane(waiting);
	if (changed) {
		waiting->version = version;
		waiting->changed_usec = now_usec;
		waiting->put_off_usec = 0;
		waiting->lane = size_bytes >= QUEUE_LARGE_BYTES ? LANE_LARGE : LANE_SMALL;
	}
	waiting->renamed = hint == HINT_RENAMED || (waiting->renamed && !changed);
	waiting->due_usec = MIN(waiting->due_usec, due_after(hint, now_usec));
	if (!taken)
		enter_lane(queue, waiting);
}

struct queued_file *queue_first(const struct queue *queue, enum lane lane)
{
	GSequenceIter *first = g_sequence_get_begin_iter(queue->lanes[lane]);

	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

void queue_take(struct queued_file *waiting)
{
	leave_lane(waiting);
	waiting->due_usec = UINT64_MAX;
}

void queue_hold(struct queue *queue, struct queued_file *waiting, uint64_t due_usec)
{
	waiting->due_usec = MIN(waiting->due_usec, due_usec);
	enter_lane(queue, waiting);
}

void queue_remove(struct queue *queue, struct queued_file *waiting)
{
	leave_lane(waiting);
	g_hash_table_remove(queue->by_path, waiting->path);
}

unsigned queue_length(const struct queue *queue)
{
	return g_hash_table_size(queue->by_path);
}

unsigned queue_measure(const struct queue *queue, const char *folder, uint64_t *ret_oldest_usec)
{
	unsigned count = 0;
	void *value;

	*ret_oldest_usec = UINT64_MAX;
	FOR_EACH_IN_TABLE (queue->by_path, NULL, &value) {
		const struct queued_file *waiting = value;

		if (!path_within(waiting->path, folder))
			continue;
		count++;
		*ret_oldest_usec = MIN(*ret_oldest_usec, waiting->noticed_usec);
	}
	return count;
}

bool queue_wants_scan(struct queue *queue)
{
	if (!queue->overflowed || queue_length(queue) > QUEUE_LIMIT / 2)
		return false;
	queue->overflowed = false;
	return true;
}
