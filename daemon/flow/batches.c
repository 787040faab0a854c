#include "flow/batches.h"

#include "base/each.h"
#include "base/search.h"

#define BATCH_BYTES ((uint64_t)1 << 20)

/* These keep the scouts from needing much more memory than one thread does, all together. */
#define MOST_HELD_EVENTS ((size_t)1 << 20)
#define MOST_SCOUTED_BLOCKS ((size_t)1 << 22)

/* An event with a copy of its source, which does not outlive the batch. */
struct held_event {
	struct pv_trace_event event;
	struct pv_trace_source source;
};

struct scouted_batch {
	const struct flow_batch *batch;
	GArray *events; /* struct held_event */
	struct trace_totals totals;
	bool gave_up;
};

struct scout {
	struct flow_verifier verifier;
	struct trace_observer observer;
	struct scouted_batch *current;
	size_t most_events; /* of one batch */
};

struct flow_run {
	const struct flow_job *job;
	struct trace_totals *totals;
	GArray *ends; /* struct held_event: each source's end, summed over its batches so far */
	size_t started; /* batches that scouts have taken */
	size_t reported; /* batches whose events the observer has had */
	bool muted; /* while one of those is followed again */
	uint64_t reported_bytes;
	uint64_t batch_bytes;
	uint64_t all_bytes;
	struct scout *scouts;
	struct scouted_batch *slots;
};

uint64_t flow_batch_bytes(const struct trace_observer *observer)
{
	return observer->batch_bytes ?: BATCH_BYTES;
}

static const struct flow_batch *batch_at(const struct flow_run *run, size_t index)
{
	return &g_array_index(run->job->batches, struct flow_batch, index);
}

static void add_source_end(struct flow_run *run, const struct pv_trace_event *end)
{
	struct held_event sum = { *end, *end->source };
	struct pv_trace_source *source = &sum.source;

	FOR_EACH_IN_ARRAY (struct held_event, earlier, run->ends) {
		if (earlier->source.cpu != source->cpu ||
		    earlier->source.trace_id != source->trace_id)
			continue;
		source->timestamps += earlier->source.timestamps;
		source->branches += earlier->source.branches;
		source->syncs += earlier->source.syncs;
		source->thread_ids_missing |= earlier->source.thread_ids_missing;
		source->thread_ids_zero |= earlier->source.thread_ids_zero;
		source->in_kernel |= earlier->source.in_kernel;
		source->undecodable |= earlier->source.undecodable;
		*earlier = sum;
		return;
	}
	g_array_append_val(run->ends, sum);
}

static void report_event(void *context, const struct pv_trace_event *event)
{
	struct flow_run *run = context;

	if (run->muted)
		return;
	if (event->source && event->kind == PV_TRACE_SOURCE_END)
		add_source_end(run, event);
	else
		run->job->observer->event(run->job->observer->context, event);
}

/* `fraction` is of the current batch. */
static void report_progress(void *context, double fraction)
{
	const struct flow_run *run = context;
	const double bytes = (double)run->reported_bytes +
			     (run->muted ? 0 : fraction * (double)run->batch_bytes);

	run->job->observer->progress(run->job->observer->context,
				     bytes / (double)MAX(run->all_bytes, 1));
}

static struct pv_trace_event event_of(const struct held_event *held)
{
	struct pv_trace_event event = held->event;

	event.source = event.source ? &held->source : NULL;
	return event;
}

static int compare_cpus(const void *left, const void *right)
{
	const struct held_event *a = left;
	const struct held_event *b = right;

	return COMPARE(a->source.cpu, b->source.cpu);
}

static void finish_batch(struct flow_run *run, const struct trace_totals *totals)
{
	const struct flow_batch *batch = batch_at(run, run->reported++);

	run->totals->instructions += totals->instructions;
	run->totals->branches += totals->branches;
	run->totals->unmapped_branches += totals->unmapped_branches;
	run->totals->damaged_bytes += totals->damaged_bytes;
	run->totals->why_undecoded = run->totals->why_undecoded ?: totals->why_undecoded;
	run->reported_bytes += batch->bytes;
	report_progress(run, 0);
	if (!batch->ends_sources)
		return;

	g_array_sort(run->ends, compare_cpus);
	FOR_EACH_IN_ARRAY (const struct held_event, held, run->ends) {
		const struct pv_trace_event end = event_of(held);

		run->job->observer->event(run->job->observer->context, &end);
	}
	g_array_set_size(run->ends, 0);
}

static void hold_event(void *context, const struct pv_trace_event *event)
{
	struct scout *scout = context;
	struct held_event held = { .event = *event };

	if (event->source)
		held.source = *event->source;
	if (scout->current->events->len < scout->most_events)
		g_array_append_val(scout->current->events, held);
	else
		scout->verifier.gave_up = true;
}

static bool take_next_batch(void *context, size_t slot)
{
	struct flow_run *run = context;

	if (run->started == run->job->batches->len)
		return false;

	run->slots[slot].batch = batch_at(run, run->started++);
	return true;
}

static void scout_batch(void *context, unsigned thread, size_t slot)
{
	const struct flow_run *run = context;
	struct scout *scout = &run->scouts[thread];
	struct scouted_batch *scouted = &run->slots[slot];

	g_array_set_size(scouted->events, 0);
	scouted->totals = (struct trace_totals){ 0 };
	scout->current = scouted;
	scout->verifier.totals = &scouted->totals;
	flow_verifier_limit_blocks(&scout->verifier,
				   MOST_SCOUTED_BLOCKS /
					   thread_pool_size(run->job->observer->threads));
	/* A read that failed is tried again, and reported, by the caller. */
	scouted->gave_up =
		scout->verifier.gave_up ||
		run->job->follow(run->job->context, &scout->verifier, scouted->batch) < 0 ||
		scout->verifier.gave_up;
}

static bool report_scouted(void *context, size_t slot)
{
	struct flow_run *run = context;
	const struct scouted_batch *scouted = &run->slots[slot];
	GRecMutex *lock = &run->job->processes->images->lock;

	if (scouted->gave_up)
		return false;

	g_rec_mutex_lock(lock);
	FOR_EACH_IN_ARRAY (const struct held_event, held, scouted->events) {
		const struct pv_trace_event event = event_of(held);

		report_event(run, &event);
	}
	finish_batch(run, &scouted->totals);
	g_rec_mutex_unlock(lock);
	return true;
}

static void send_scouts(struct flow_run *run)
{
	struct thread_pool *threads = run->job->observer->threads;
	const unsigned scout_count = thread_pool_size(threads);
	const size_t slot_count = thread_pool_slots(threads);
	g_autofree struct scout *scouts = run->scouts = g_new0(struct scout, scout_count);
	g_autofree struct scouted_batch *slots = run->slots =
		g_new0(struct scouted_batch, slot_count);

	for (unsigned i = 0; i < scout_count; i++) {
		scouts[i].observer =
			(struct trace_observer){ .event = hold_event, .context = &scouts[i] };
		flow_verifier_init(&scouts[i].verifier, run->job->processes, &scouts[i].observer,
				   NULL);
		scouts[i].verifier.scout = true;
		scouts[i].most_events = MOST_HELD_EVENTS / slot_count;
	}
	for (size_t i = 0; i < slot_count; i++)
		slots[i].events = g_array_new(false, false, sizeof(struct held_event));

	thread_pool_run_ordered(threads, &(struct ordered_work){ take_next_batch, scout_batch,
								 report_scouted, run });

	for (size_t i = 0; i < slot_count; i++)
		g_array_unref(slots[i].events);
	for (unsigned i = 0; i < scout_count; i++) {
		if (run->reported == run->job->batches->len)
			flow_verifier_count(&scouts[i].verifier);
		flow_verifier_done(&scouts[i].verifier);
	}
}

static int follow_in_order(struct flow_run *run)
{
	const struct trace_observer observer = { .event = report_event,
						 .progress = report_progress,
						 .context = run,
						 .probe = run->job->observer->probe };
	struct flow_verifier verifier;
	struct trace_totals totals;
	int r = 0;

	flow_verifier_init(&verifier, run->job->processes, &observer, &totals);
	for (size_t i = 0; r == 0 && i < run->job->batches->len; i++) {
		totals = (struct trace_totals){ 0 };
		run->muted = i < run->reported;
		run->batch_bytes = batch_at(run, i)->bytes;
		r = run->job->follow(run->job->context, &verifier, batch_at(run, i));
		if (!run->muted)
			finish_batch(run, &totals);
	}
	if (r == 0) {
		flow_verifier_count(&verifier);
		flow_verifier_conclude(&verifier, run->job->observer);
	}
	flow_verifier_done(&verifier);
	return r < 0 ? perfdata_read_failed(run->job->processes->perfdata, r) : 0;
}

int flow_job_run(const struct flow_job *job, struct trace_totals *ret_totals)
{
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(struct held_event));
	struct flow_run run = { .job = job, .totals = ret_totals, .ends = ends };

	for (size_t i = 0; i < job->batches->len; i++)
		run.all_bytes += batch_at(&run, i)->bytes;
	/* Collecting evidence is most of the work on a short trace, and a sound one needs none. */
	if ((job->batches->len == 1 || thread_pool_size(job->observer->threads) > 1) &&
	    !job->observer->probe)
		send_scouts(&run);
	return run.reported < job->batches->len ? follow_in_order(&run) : 0;
}
