#include "engine/samples.h"

#include "binary/image_finder.h"
#include "branches/density.h"
#include "engine/fold.h"
#include "engine/naming.h"
#include "engine/records.h"
#include "engine/run.h"
#include "engine/sample_pass.h"
#include "engine/totals.h"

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

void sample_pass_take_resolved(struct sample_pass *pass, struct resolved_sample *resolved)
{
	struct examination *examination = pass->examination;
	const struct viewpoint *viewpoint = resolved->viewpoint.user ? &resolved->viewpoint : NULL;
	struct sample *sample = &resolved->sample;
	struct pv_sample *view = &sample->view;
	struct scope *scope = &resolved->workload->scope;
	struct counts *counts = &scope->counts;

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
	stack_judge_clear_trail(&examination->stacks);
	/* An opcode that was compared is better evidence than where the sample lies. */
	if (!(view->operation && examine_operation(pass, view, counts)) && viewpoint)
		stack_judge_sample(&examination->stacks, &scope->stacks, sample, viewpoint);
	if (pass->names_callers)
		naming_judge_callers(examination, pass->naming, view);
	scope_show_sample(&examination->file, view);
	scope_show_sample(scope, view);
	if (examination->folding)
		fold_sample(examination, resolved);
	examination->viewpoint = NULL;
}

static void take_current(struct sample_pass *pass, uint64_t record_number)
{
	sample_resolve(&pass->resolver, &pass->current, record_number);
	sample_pass_take_resolved(pass, &pass->current);
}

static void take_deferred_chain(struct examination *examination, const struct record *record)
{
	const struct processes *processes = &examination->processes;
	const struct trailer trailer = record_trailer(examination->perfdata, record);
	const struct viewpoint viewpoint = processes_viewpoint(
		processes, trailer.pid, processes_time_of(processes, record, &trailer));
	const struct owner *owner =
		owners_of_process(&examination->workloads.owners, viewpoint.process);

	stack_judge_clear_trail(&examination->stacks);
	stack_judge_deferred(&examination->stacks, &owner->workload->scope.stacks, record);
	if (examination->folding)
		folding_add_deferred_chain(examination->folding, record);
}

void sample_pass_take_record(struct sample_pass *pass, const struct record *record)
{
	struct examination *examination = pass->examination;

	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		take_deferred_chain(examination, record);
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

/* The stacks can be settled only when it is known which files their samples contradict. */
static void conclude(struct sample_pass *pass)
{
	struct examination *examination = pass->examination;
	const struct workloads *workloads = &examination->workloads;
	const GPtrArray *images = examination->images.list;
	g_autofree struct pv_contradiction *by_samples =
		g_new0(struct pv_contradiction, images->len);

	for (size_t i = 0; i < workloads->list->len; i++)
		counts_add(&examination->file.counts, &workloads_at(workloads, i)->scope.counts);
	totals_show_all_images(examination, &examination->file.counts);
	for (size_t i = 0; i < images->len; i++)
		if (!stack_judge_image(&examination->stacks, images->pdata[i], &by_samples[i]))
			by_samples[i].image = NULL;

	stack_totals_conclude(&examination->file.stacks, &examination->stacks.sites);
	for (size_t i = WORKLOAD_FIRST_JUDGED; i < workloads->list->len; i++)
		stack_totals_conclude(&workloads_at(workloads, i)->scope.stacks,
				      &examination->stacks.sites);

	for (size_t i = 0; i < images->len; i++) {
		struct pv_contradiction by_branches;
		struct pv_tally tally;

		if (sites_conclude(&pass->sites, images->pdata[i], &tally, &by_branches))
			runs_show_contradiction(examination, &by_branches);
		if (by_samples[i].image)
			runs_show_contradiction(examination, &by_samples[i]);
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
	g_autofree struct naming_cache *naming = naming_cache_new(examination);
	struct sample_pass pass = { .examination = examination, .naming = naming };
	int r;

	pass.names_callers = naming && examination->recording.consumer == PV_FOR_FLAMEGRAPH;
	if (pass.names_callers)
		stack_judge_keep_trail(&examination->stacks);
	sites_init(&pass.sites, &examination->processes);
	sample_resolver_init(&pass.resolver, &pass.sites, &examination->workloads);
	operation_comparer_init(&pass.operations, &pass.sites);
	r = gains_from_threads(examination) ? split_samples_read(&pass) : read_records(&pass);
	if (r == 0)
		r = read_trace_samples(&pass);
	sample_resolver_done(&pass.resolver);
	if (r == 0)
		conclude(&pass);
	operation_comparer_done(&pass.operations);
	sites_done(&pass.sites);
	sample_done(&pass.current.sample);
	return r;
}
