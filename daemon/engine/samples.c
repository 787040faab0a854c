#include "engine/samples.h"

#include "branches/branch_walker.h"
#include "branches/density.h"
#include "branches/operations.h"
#include "engine/naming.h"
#include "engine/records.h"
#include "engine/run.h"
#include "perfdata/stream.h"
#include "process/image_finder.h"

#define NEGATIVE_TIME (UINT64_C(1) << 63)

struct listener {
	struct pv_run *run;
	uint32_t traits; /* 0: all samples */
};

struct pass {
	struct examination *examination;
	struct sample sample;
	struct branch_walker walker;
	struct code_window operation_code; /* where the latest SPE record lay */
	struct naming_cache *naming; /* or NULL */
	GArray *listeners; /* those that want all samples come first */
	size_t listeners_to_all;
	uint32_t wanted_traits; /* by any of the others */
};

static void look_from(struct examination *examination, uint32_t pid, uint64_t time)
{
	struct viewpoint *viewpoint = &examination->viewpoint;

	if (viewpoint->user && viewpoint->pid == pid && time >= viewpoint->from_time &&
	    time < viewpoint->until_time)
		viewpoint->time = time;
	else
		*viewpoint = processes_viewpoint(&examination->processes, pid, time);
}

static struct mapped_range resolve_ip(struct examination *examination, const struct pv_sample *view,
				      uint64_t record_number)
{
	const bool kernel_mode = view->mode == PV_MODE_KERNEL;
	/* perf stamps what it decodes with the time of some nearby record. */
	const bool time_usable =
		view->time && view->time < NEGATIVE_TIME && !(view->traits & PV_HAS_NEGATIVE_TIME);
	const uint64_t time = examination->processes.timed ? view->time : record_number;
	const bool final = view->event->decoded || (examination->processes.timed && !time_usable);
	/* The mappings of pid 0 are a blend of all processes outside perf's PID namespace. */
	const uint32_t pid = view->pid ?: PV_UNKNOWN_ID;
	struct mapped_range mapped;

	look_from(examination, pid, final ? TIME_FINAL : time);
	mapped = processes_find_range(&examination->processes, &examination->viewpoint, view->ip,
				      kernel_mode);
	if (mapped.mapping || examination->processes.timed || final)
		return mapped;

	/* Without times, a mapping made on another CPU may come later in the file. */
	look_from(examination, pid, TIME_FINAL);
	return processes_find_range(&examination->processes, &examination->viewpoint, view->ip,
				    kernel_mode);
}

static void count_in_image(struct pass *pass)
{
	struct examination *examination = pass->examination;
	struct pv_sample *view = &pass->sample.view;
	struct image *image = image_use(&examination->images, view->mapping);

	image->view.samples++;
	/* The walk through the branches counts a stream's. */
	image->view.addresses += !view->event->branch_stream;
	image->sampled_ips += !view->event->branch_stream;
	view->traits |= image->view.kind == PV_IMAGE_ANONYMOUS ? PV_HAS_ANONYMOUS_IP : 0U;
	if (pass->naming)
		naming_judge(examination, pass->naming, view);
}

static void resolve_sample(struct pass *pass, uint64_t record_number)
{
	struct examination *examination = pass->examination;
	struct pv_sample *view = &pass->sample.view;
	struct mapped_range mapped;

	view->mapping = NULL;
	view->naming = PV_NAMING_UNKNOWN;
	view->traits |= view->ip == PV_PLACEHOLDER_ADDRESS ? PV_HAS_PLACEHOLDER : 0U;
	if (view->mode >= PV_MODE_HYPERVISOR) {
		examination->viewpoint.user = NULL;
		examination->unmapped_addresses += 1 + 2 * view->branch_count;
		return;
	}

	mapped = resolve_ip(examination, view, record_number);
	if (view->ip == 0 || view->ip == PV_PLACEHOLDER_ADDRESS)
		return;

	view->mapping = mapped.mapping;
	if (mapped.kernel || view->mode == PV_MODE_KERNEL) {
		view->traits |= PV_HAS_KERNEL_ADDRESS;
		pass->sample.event->view.totals.kernel_samples++;
	}
	if (view->mapping) {
		count_in_image(pass);
	} else {
		view->traits |= PV_HAS_UNMAPPED_ADDRESS;
		examination->unmapped_addresses += !view->event->branch_stream;
	}
}

static void note_time(struct pv_recording *recording, struct sample *sample)
{
	struct pv_sample *view = &sample->view;

	sample->event->view.totals.timed_samples++;
	if (view->time == 0) {
		view->traits |= PV_HAS_ZERO_TIME;
	} else if (view->time >= NEGATIVE_TIME ||
		   (view->operation && view->operation->time_wrapped)) {
		view->traits |= PV_HAS_NEGATIVE_TIME;
	} else {
		if (!recording->first_sample_time || view->time < recording->first_sample_time)
			recording->first_sample_time = view->time;
		recording->last_sample_time = MAX(recording->last_sample_time, view->time);
	}
}

/* Returns whether it was held against its instruction. */
static bool examine_operation(struct pass *pass)
{
	struct pv_sample *view = &pass->sample.view;
	const struct pv_operation *operation = view->operation;

	if (operation->retired && (!view->ip || (operation->has_target && !operation->target)))
		view->traits |= PV_HAS_ZERO_BRANCH_END;
	return view->mapping &&
	       operation_compare(&pass->walker.comparison.sites, &pass->operation_code, view,
				 pass->examination->viewpoint.time);
}

/* Most samples have no trait that a check asks for, and go only to those that want them all. */
static void show_sample(const struct pass *pass)
{
	const struct pv_sample *view = &pass->sample.view;
	const size_t count =
		view->traits & pass->wanted_traits ? pass->listeners->len : pass->listeners_to_all;

	for (size_t i = 0; i < count; i++) {
		const struct listener *listener =
			&g_array_index(pass->listeners, struct listener, i);

		if (!listener->traits || (listener->traits & view->traits))
			listener->run->check->sample(listener->run, listener->run->state, view);
	}
}

static void examine_sample(struct pass *pass, uint64_t record_number)
{
	struct examination *examination = pass->examination;
	struct sample *sample = &pass->sample;
	struct pv_sample *view = &sample->view;
	struct pv_totals *totals = &sample->event->view.totals;

	totals->samples++;
	sample->event->view.weight += pv_sample_weight(view);
	overview_count(&examination->overview, view);
	totals->callchains += view->frame_count > 0;
	view->traits = (view->frame_count ? PV_HAS_CALLCHAIN : 0U) |
		       (view->user_stack_size ? PV_HAS_USER_STACK : 0U) |
		       (view->time_enabled ? PV_HAS_COUNTER_TIMES : 0U) |
		       (view->pid == 0 && view->mode == PV_MODE_USER ? PV_HAS_HIDDEN_PID : 0U);
	if (view->operation ? view->operation->has_time
			    : view->event->sample_type & PERF_SAMPLE_TIME)
		note_time(&examination->recording, sample);
	resolve_sample(pass, record_number);
	if (view->branch_count || view->event->branch_stream)
		branch_walk(&pass->walker, sample,
			    examination->viewpoint.user ? &examination->viewpoint : NULL);
	if (examination->density && examination->viewpoint.user)
		density_add(examination->density, view, &examination->viewpoint);
	view->stack_state = PV_STACK_NONE;
	/* An opcode that was compared is better evidence than where the sample lies. */
	const bool compared = view->operation && examine_operation(pass);

	if (!compared && examination->viewpoint.user)
		stack_judge_sample(&examination->stacks, sample, &examination->viewpoint);

	show_sample(pass);
}

static int read_records(struct pass *pass)
{
	struct examination *examination = pass->examination;
	AUTO(stream) stream = stream_new(examination->perfdata, STREAM_LATER_PASS);
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		if (record.type == RECORD_CALLCHAIN_DEFERRED)
			stack_judge_deferred(&examination->stacks, &record);
		else if (record.type != PERF_RECORD_SAMPLE)
			records_show(examination, &record);
		else if (sample_parse(examination->perfdata, &record, &pass->sample))
			examine_sample(pass, record.number);
		if (record.number % PROGRESS_RECORDS == 0)
			examination_progress(examination, STAGE_SAMPLES, stream_progress(stream));
	}
	examination->viewpoint.user = NULL;
	return status;
}

/* It has no place among the records, so without a time it sees the final mappings. */
static void examine_trace_sample(void *pass)
{
	examine_sample(pass, TIME_FINAL);
}

static void show_trace_progress(void *context, double fraction)
{
	examination_progress(((struct pass *)context)->examination, STAGE_TRACE, fraction);
}

static int read_trace_samples(struct pass *pass)
{
	struct examination *examination = pass->examination;
	const struct sample_observer observer = { &pass->sample, examine_trace_sample,
						  show_trace_progress, pass, &examination->spe };
	const int r = trace_read_samples(&examination->trace, &observer);

	pass->walker.comparison.sites.damaged_records = examination->spe.damaged;
	examination->viewpoint.user = NULL;
	return r;
}

static void show_contradictions(struct pass *pass, const struct image *image)
{
	struct pv_contradiction found;
	struct pv_tally tally;

	if (sites_conclude(&pass->walker.comparison.sites, image, &tally, &found))
		RUNS_CALL(pass->examination, contradiction, &found);
	if (stack_judge_image(&pass->examination->stacks, image, &found))
		RUNS_CALL(pass->examination, contradiction, &found);
}

static void list_listeners(struct pass *pass)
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

int samples_examine(struct examination *examination)
{
	g_autoptr(GArray) listeners = g_array_new(false, false, sizeof(struct listener));
	g_autofree struct naming_cache *naming = naming_cache_new(examination);
	struct pass pass = { .examination = examination, .naming = naming, .listeners = listeners };
	int r;

	list_listeners(&pass);
	branch_walker_init(&pass.walker, &examination->processes);
	r = read_records(&pass);
	if (r == 0)
		r = read_trace_samples(&pass);
	for (size_t i = 0; r == 0 && i < examination->images.list->len; i++)
		show_contradictions(&pass, g_ptr_array_index(examination->images.list, i));
	stack_judge_conclude(&examination->stacks);
	examination->unmapped_addresses += pass.walker.unmapped_addresses;
	branch_walker_done(&pass.walker);
	sample_done(&pass.sample);
	return r;
}
