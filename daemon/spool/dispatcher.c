#include "spool/dispatcher.h"

#include "base/cleanup.h"
#include "base/each.h"
#include "spool/attempt.h"
#include "spool/ledger.h"
#include "spool/timer.h"

/* A small file that takes this long, such as a compressed one, stops counting as small. */
#define SLOW_USEC ((uint64_t)500 * G_TIME_SPAN_MILLISECOND)
/* A worker on a small file often waits for the supervisor, so more than `jobs` fill the cores. */
#define SPARE_WORKERS 2
/* Files to deal with in one turn of the loop. */
#define TURN_LIMIT 64

struct running {
	struct attempt *attempt;
	enum lane lane;
	uint64_t started_usec;
};

struct dispatcher {
	struct context *context;
	GArray *running; /* struct running */
	sd_event_source *after_events;
	sd_event_source *timer;
};

static void on_ended(void *owner, struct attempt *attempt)
{
	struct dispatcher *dispatcher = owner;

	for (unsigned i = 0; i < dispatcher->running->len; i++) {
		if (g_array_index(dispatcher->running, struct running, i).attempt == attempt) {
			g_array_remove_index_fast(dispatcher->running, i);
			break;
		}
	}
	attempt_free(attempt);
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

	FOR_EACH_IN_ARRAY (const struct running, running, dispatcher->running) {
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

	for (unsigned i = 0; i < dispatcher->running->len; i++) {
		const unsigned cores = attempt_cores(
			g_array_index(dispatcher->running, struct running, i).attempt);

		free_cores -= MIN(free_cores, cores);
	}
	return MAX(free_cores / sharers, 1) - 1;
}

static int dispatch(G_GNUC_UNUSED sd_event_source *source, void *data)
{
	struct dispatcher *dispatcher = data;
	uint64_t due_usec;

	for (unsigned turn = 0;; turn++) {
		struct queued_file *next = choose(dispatcher, &due_usec);

		if (!next || due_usec > timer_now() || turn == TURN_LIMIT)
			break;

		struct running running = { .lane = next->lane, .started_usec = timer_now() };
		running.attempt =
			attempt_start(dispatcher->context, next, idle_cores_for_next(dispatcher),
				      on_ended, dispatcher);
		if (running.attempt)
			g_array_append_val(dispatcher->running, running);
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
	dispatcher->running = g_array_new(FALSE, FALSE, sizeof(struct running));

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
	for (unsigned i = 0; i < dispatcher->running->len; i++)
		attempt_free(g_array_index(dispatcher->running, struct running, i).attempt);
	g_array_unref(dispatcher->running);
	sd_event_source_disable_unref(dispatcher->after_events);
	sd_event_source_disable_unref(dispatcher->timer);
	g_free(dispatcher);
}

unsigned dispatcher_running(const struct dispatcher *dispatcher)
{
	return dispatcher->running->len;
}
