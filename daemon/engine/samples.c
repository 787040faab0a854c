#include "engine/samples.h"

#include "binary/image_finder.h"
#include "branches/density.h"
#include "engine/naming.h"
#include "engine/records.h"
#include "engine/run.h"
#include "engine/sample_pass.h"
#include "engine/totals.h"

struct listener {
	struct pv_run *run;
	uint32_t traits; /* 0: all samples */
};

/* The sample's naming must have been judged. */
static inline void count_sample(struct counts *counts, const struct resolved_sample *resolved)
{
	const struct pv_sample *view = &resolved->sample.view;
	struct event_counts *event = &counts->by_event[view->event->index];

	event->totals.samples++;
	event->weight += pv_sample_weight(view);
	event->totals.callchains += view->frame_count > 0;
	event->totals.kernel_samples += resolved->in_kernel;
	counts->unmapped_addresses += resolved->unmapped_addresses;
	++*counts_of_pid(counts, view->pid);
	if (view->mapping) {
		struct image_counts *image = counts_of_image(counts, view->mapping->image);

		image->samples++;
		image->sampled_ips += !view->event->branch_stream;
		image->named += view->naming == PV_NAMED;
		image->unnamed += view->naming > PV_NAMED;
	}
	if (!sample_has_time(view))
		return;

	event->totals.timed_samples++;
	if (view->traits & (PV_HAS_ZERO_TIME | PV_HAS_NEGATIVE_TIME))
		return;
	counts->first_time = MIN(counts->first_time, view->time);
	counts->last_time = MAX(counts->last_time, view->time);
}

/* Returns whether it was compared with its instruction. */
static bool examine_operation(struct sample_pass *pass, struct pv_sample *view,
			      struct counts *counts)
{
	const struct pv_operation *operation = view->operation;

	if (operation->retired && (!view->ip || operation->has_target != (operation->target != 0)))
		view->traits |= PV_HAS_ZERO_BRANCH_END;
	if (!view->mapping ||
	    !operation_compare(&pass->operations, view, pass->examination->viewpoint->time))
		return false;

	counts_of_image(counts, view->mapping->image)->compared_operations++;
	return true;
}

/* Most samples have no trait that a check asks for, and go only to those that want them all. */
static void show_sample(const struct sample_pass *pass, const struct pv_sample *view)
{
	const struct listener *listeners = (const void *)pass->listeners->data;
	const uint32_t traits = view->traits & pass->wanted_traits;
	const size_t count = traits ? pass->listeners->len : pass->listeners_to_all;

	for (size_t i = 0; i < count; i++)
		if (!listeners[i].traits || (listeners[i].traits & traits))
			listeners[i].run->check->sample(listeners[i].run, listeners[i].run->state,
							view);
}

void sample_pass_take_resolved(struct sample_pass *pass, struct resolved_sample *resolved)
{
	struct examination *examination = pass->examination;
	const struct viewpoint *viewpoint = resolved->viewpoint.user ? &resolved->viewpoint : NULL;
	struct sample *sample = &resolved->sample;
	struct pv_sample *view = &sample->view;
	struct counts *counts = &examination->file.counts;

	examination->viewpoint = viewpoint;
	if (view->mapping)
		image_use(&examination->images, view->mapping);
	if (view->mapping && pass->naming)
		naming_judge(examination, pass->naming, view);
	count_sample(counts, resolved);
	if (view->event->branch_stream)
		branch_walk(&pass->resolver.walker, sample, viewpoint, counts);
	if (examination->density && viewpoint)
		density_add(examination->density, view, viewpoint);
	/* An opcode that was compared is better evidence than where the sample lies. */
	if (!(view->operation && examine_operation(pass, view, counts)) && viewpoint)
		stack_judge_sample(&examination->stacks, &examination->file.stacks, sample,
				   viewpoint);
	show_sample(pass, view);
	examination->viewpoint = NULL;
}

static void take_current(struct sample_pass *pass, uint64_t record_number)
{
	sample_resolve(&pass->resolver, &pass->current, record_number);
	sample_pass_take_resolved(pass, &pass->current);
}

void sample_pass_take_record(struct sample_pass *pass, const struct record *record)
{
	struct examination *examination = pass->examination;

	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		stack_judge_deferred(&examination->stacks, &examination->file.stacks, record);
	else if (record->type != PERF_RECORD_SAMPLE)
		records_show(examination, record);
	else if (sample_parse(examination->perfdata, record, &pass->current.sample))
		take_current(pass, record->number);
}

static int read_records(struct sample_pass *pass)
{
	struct examination *examination = pass->examination;
	AUTO(stream) stream = stream_new(examination->perfdata, STREAM_LATER_PASS);
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		sample_pass_take_record(pass, &record);
		if (record.number % PROGRESS_RECORDS == 0)
			examination_progress(examination, STAGE_SAMPLES, stream_progress(stream));
	}
	return status;
}

/* It has no place among the records, so without a time it sees the final mappings. */
static void examine_trace_sample(void *pass)
{
	take_current(pass, TIME_FINAL);
}

static void show_trace_progress(void *context, double fraction)
{
	examination_progress(((struct sample_pass *)context)->examination, STAGE_TRACE, fraction);
}

static int read_trace_samples(struct sample_pass *pass)
{
	struct examination *examination = pass->examination;
	const struct sample_observer observer = { &pass->current.sample, examine_trace_sample,
						  show_trace_progress, pass, &examination->spe };
	const int r = trace_read_samples(&examination->trace, &observer);

	pass->sites.damaged_records = examination->spe.damaged;
	return r;
}

static void show_contradictions(struct sample_pass *pass, const struct image *image)
{
	struct pv_contradiction found;
	struct pv_tally tally;

	if (sites_conclude(&pass->sites, image, &tally, &found))
		RUNS_CALL(pass->examination, contradiction, &found);
	if (stack_judge_image(&pass->examination->stacks, image, &found))
		RUNS_CALL(pass->examination, contradiction, &found);
}

static void list_listeners(struct sample_pass *pass)
{
	const GPtrArray *runs = pass->examination->runs;

	for (size_t i = 0; i < runs->len; i++) {
		struct pv_run *run = g_ptr_array_index(runs, i);
		const struct listener listener = { run, run->check->sample_traits };

		if (!run->active || !run->check->sample)
			continue;
		if (listener.traits)
			g_array_append_val(pass->listeners, listener);
		else
			g_array_insert_val(pass->listeners, (guint)pass->listeners_to_all++,
					   listener);
		pass->wanted_traits |= listener.traits;
	}
}

/* Call stacks are judged in the merge, so only branch stacks give the threads enough to do. */
static bool gains_from_threads(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;

	for (size_t i = 0; examination->job->threads && i < recording->event_count; i++)
		if (recording->events[i]->sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	return false;
}

int samples_examine(struct examination *examination)
{
	g_autoptr(GArray) listeners = g_array_new(false, false, sizeof(struct listener));
	g_autofree struct naming_cache *naming = naming_cache_new(examination);
	struct sample_pass pass = { .examination = examination,
				    .naming = naming,
				    .listeners = listeners };
	int r;

	list_listeners(&pass);
	sites_init(&pass.sites, &examination->processes);
	sample_resolver_init(&pass.resolver, &pass.sites);
	operation_comparer_init(&pass.operations, &pass.sites);
	r = gains_from_threads(examination) ? split_samples_read(&pass) : read_records(&pass);
	if (r == 0)
		r = read_trace_samples(&pass);
	counts_add(&examination->file.counts, &pass.resolver.counts);
	totals_show(examination, &examination->file.counts);
	for (size_t i = 0; r == 0 && i < examination->images.list->len; i++)
		show_contradictions(&pass, g_ptr_array_index(examination->images.list, i));
	stack_totals_conclude(&examination->file.stacks, &examination->stacks.sites);
	operation_comparer_done(&pass.operations);
	sample_resolver_done(&pass.resolver);
	sites_done(&pass.sites);
	sample_done(&pass.current.sample);
	return r;
}
