#include "spool/dispatcher.h"

#include "base/cleanup.h"
#include "base/each.h"
#include "spool/archive_listing.h"
#include "spool/attempt.h"
#include "spool/timer.h"

/* A small file that takes this long, such as a compressed one, stops counting as small. */
#define SLOW_USEC ((uint64_t)500 * G_TIME_SPAN_MILLISECOND)
/* A worker on a small file often waits for the supervisor, so more than `jobs` fill the cores. */
#define SPARE_WORKERS 2
/* Files to deal with in one turn of the loop. */
#define TURN_LIMIT 64

struct running {
	struct dispatcher *dispatcher;
	struct attempt *attempt;
	struct archive_listing *listing; /* in place of that */
	enum lane lane;
	uint64_t started_usec;
};

struct dispatcher {
	struct context *context;
	GPtrArray *running; /* struct running */
	sd_event_source *after_events;
	sd_event_source *timer;
};

static void running_free(struct running *running)
{
	if (!running)
		return;
	attempt_free(running->attempt);
	archive_listing_free(running->listing);
	g_free(running);
}

static void on_ended(void *data)
{
	struct running *running = data;

	g_ptr_array_remove_fast(running->dispatcher->running, running);
}

/*
 * When the lane may start a worker, if none ends first. Beyond `jobs`, each lane may have one, so
 * that neither starves the other.
 */
static uint64_t lane_opens_usec(const struct dispatcher *dispatcher, enum lane lane)
{
	const unsigned jobs = dispatcher->context->settings->jobs;
	const unsigned spare = jobs > 1 ? SPARE_WORKERS : 0;
	uint64_t opens_usec = 0;

	if (dispatcher->running->len < jobs + (lane == LANE_SMALL ? spare : 0))
		return 0;
	if (dispatcher->running->len >= jobs + MAX(spare + 1, LANE_COUNT))
		return UINT64_MAX;

	FOR_EACH_POINTER (const struct running, running, dispatcher->running) {
		if (running->lane == lane && lane == LANE_LARGE)
			return UINT64_MAX;
		if (running->lane == lane)
			opens_usec = MAX(opens_usec, running->started_usec + SLOW_USEC);
	}
	return opens_usec;
}

/* The file to start next, and when; NULL if none can be. */
static struct queued_file *choose(const struct dispatcher *dispatcher, uint64_t *ret_usec)
{
	struct queued_file *chosen = NULL;

	*ret_usec = UINT64_MAX;
	if (ledger_fault(dispatcher->context->ledger))
		return NULL;

	for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
		struct queued_file *first = queue_first(dispatcher->context->queue, lane);
		const uint64_t opens_usec = lane_opens_usec(dispatcher, lane);

		if (first && MAX(first->due_usec, opens_usec) < *ret_usec) {
			chosen = first;
			*ret_usec = MAX(first->due_usec, opens_usec);
		}
	}
	return chosen;
}

/*
 * The free cores are shared out among the files that wait. A file that arrives later does not wait
 * for a recording that has taken them, so for a while more than `jobs` threads may run.
 */
static unsigned idle_cores_for_next(const struct dispatcher *dispatcher)
{
	const unsigned known = queue_length(dispatcher->context->queue);
	const unsigned sharers = MAX(known - MIN(known, dispatcher->running->len), 1);
	unsigned free_cores = dispatcher->context->settings->jobs;

	FOR_EACH_POINTER (const struct running, running, dispatcher->running) {
		const unsigned cores = running->attempt ? attempt_cores(running->attempt) : 1;

		free_cores -= MIN(free_cores, cores);
	}
	return MAX(free_cores / sharers, 1) - 1;
}

/* The queue may be out of date, so this looks at the file as it is now. */
static void start(struct dispatcher *dispatcher, struct queued_file *waiting)
{
	struct context *context = dispatcher->context;
	g_autofree struct running *running = g_new(struct running, 1);
	g_autofree char *path = g_strdup(waiting->path);
	g_autofree char *enclosing = intake_enclosing_recording(context->settings, path);
	AUTO_SPOOL_ITEM(item);
	struct taken_file file = { .waiting = waiting, .item = &item };
	const int r = spool_item_open(context->settings, enclosing ?: path, &item)
			      ?: input_fingerprint_take(&item, &file.fingerprint);

	*running =
		(struct running){ dispatcher, .lane = waiting->lane, .started_usec = timer_now() };
	if (r == 0)
		intake_enqueue(&file.fingerprint, context->queue, item.path, HINT_SEEN);
	queue_take(waiting);

	/* If it is still there despite an error, the next scan brings it back. */
	if (r < 0 || enclosing || file.fingerprint.file.kind == FILE_FOLDER)
		queue_remove(context->queue, waiting);
	else if (intake_is_archive(&item, &file.fingerprint))
		running->listing = archive_listing_start(context, &file, on_ended, running);
	else
		running->attempt = attempt_start(context, &file, idle_cores_for_next(dispatcher),
						 on_ended, running);
	if (running->attempt || running->listing)
		g_ptr_array_add(dispatcher->running, g_steal_pointer(&running));
}

static int dispatch(G_GNUC_UNUSED sd_event_source *source, void *data)
{
	struct dispatcher *dispatcher = data;
	uint64_t due_usec;

	for (unsigned turn = 0;; turn++) {
		struct queued_file *next = choose(dispatcher, &due_usec);

		if (!next || due_usec > timer_now() || turn == TURN_LIMIT)
			break;
		start(dispatcher, next);
	}
	timer_set(dispatcher->timer, due_usec);
	return 0;
}

static int on_timer(sd_event_source *source, G_GNUC_UNUSED uint64_t usec, void *data)
{
	return dispatch(source, data);
}

DEFINE_AUTO(dispatcher)

int dispatcher_new(struct context *context, struct dispatcher **ret)
{
	AUTO(dispatcher) dispatcher = g_new0(struct dispatcher, 1);

	dispatcher->context = context;
	dispatcher->running = g_ptr_array_new_with_free_func((GDestroyNotify)running_free);

	int r = sd_event_add_post(context->event, &dispatcher->after_events, dispatch, dispatcher);
	if (r >= 0)
		r = timer_new(context->event, on_timer, dispatcher, &dispatcher->timer);
	if (r >= 0)
		*ret = g_steal_pointer(&dispatcher);
	return MIN(r, 0);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
	if (!dispatcher)
		return;
	g_ptr_array_unref(dispatcher->running);
	sd_event_source_disable_unref(dispatcher->after_events);
	sd_event_source_disable_unref(dispatcher->timer);
	g_free(dispatcher);
}

unsigned dispatcher_running(const struct dispatcher *dispatcher)
{
	return dispatcher->running->len;
}
