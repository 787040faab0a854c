#include "engine/workloads.h"

#include <perfvet/workload.h>

#include "base/each.h"
#include "base/glob.h"
#include "base/search.h"
#include "engine/examination.h"

#define OTHERS "(others)"
#define MIN_SAMPLES 50
#define MIN_PROGRAM_PERCENT 2
/* Each has its own state in several checks. Any more are among the others. */
#define MOST_WORKLOADS 4096

static void destroy_workload(void *data)
{
	struct workload *workload = data;

	scope_done(&workload->scope);
	g_free(workload);
}

static struct workload *add_workload(struct workloads *workloads, const char *name)
{
	struct workload *workload = g_new0(struct workload, 1);

	scope_init(&workload->scope, workloads->owners.processes->perfdata);
	workload->index = workloads->list->len;
	workload->name = name;
	g_ptr_array_add(workloads->list, workload);
	return workload;
}

static bool is_selected(const struct engine_job *job, const char *name)
{
	for (const char *const *glob = job->workloads; glob && *glob; glob++)
		if (glob_matches_path(*glob, name))
			return true;
	return !job->workloads;
}

static void judge_alone(struct workloads *workloads, const struct engine_job *job,
			struct owner *owner)
{
	if (!is_selected(job, owner->name)) {
		owner->workload = workloads_at(workloads, WORKLOAD_UNSELECTED);
		return;
	}
	owner->workload = add_workload(workloads, owner->name);
	owner->workload->owner = owner;
}

/* All owners that have no workload yet join this one. */
static void assign_rest(const struct owners *owners, struct workload *workload)
{
	FOR_EACH_POINTER (struct owner, owner, owners->list)
		owner->workload = owner->workload ?: workload;
}

/* Those that --workload names are judged as the others even if it does not name "(others)". */
static struct workload *gather_others(struct workloads *workloads, const struct engine_job *job)
{
	const GPtrArray *owners = workloads->owners.list;
	struct workload *others = NULL;

	FOR_EACH_POINTER (struct owner, owner, owners)
		if (!owner->workload && owner->samples &&
		    (is_selected(job, OTHERS) || is_selected(job, owner->name)))
			owner->workload = others = others ?: add_workload(workloads, OTHERS);
	return others;
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = *(struct owner *const *)left;
	const struct owner *b = *(struct owner *const *)right;

	return COMPARE(b->samples, a->samples) ?: g_strcmp0(a->name, b->name);
}

static bool is_busy_enough(const struct owner *owner, uint64_t busy_samples)
{
	return owner->name && owner->samples >= MIN_SAMPLES &&
	       (!owner->is_program ||
		pv_percent(owner->samples, busy_samples) >= MIN_PROGRAM_PERCENT);
}

static bool is_of_a_host(const struct examination *examination, const struct owners *owners)
{
	return examination->recording.system_wide || owners->idle->samples ||
	       g_hash_table_size(examination->processes.table.cgroups) > 0;
}

static void divide(struct workloads *workloads, const struct examination *examination)
{
	const struct engine_job *job = examination->job;
	struct owners *owners = &workloads->owners;
	struct owner *busiest = NULL;
	uint64_t busy = 0;
	size_t alone = 0;

	g_ptr_array_sort(owners->list, compare_owners);
	FOR_EACH_POINTER (struct owner, owner, owners->list) {
		busy += owner == owners->idle ? 0 : owner->samples;
		busiest = busiest ?: owner->name && owner->samples ? owner : NULL;
	}

	const bool mostly_idle = pv_percent(owners->idle->samples, owners->idle->samples + busy) >
				 PV_IDLE_HOST_PERCENT;

	/* The shell or the wrapper that started a program is no second workload. */
	if (busiest && (busy >= MIN_SAMPLES || !mostly_idle) &&
	    busy - busiest->samples < (is_of_a_host(examination, owners) ? 1 : MIN_SAMPLES)) {
		judge_alone(workloads, job, busiest);
		assign_rest(owners, busiest->workload);
		return;
	}

	uint64_t left = busy;

	for (size_t i = 0; i < owners->list->len && alone < MOST_WORKLOADS; i++) {
		struct owner *owner = owners->list->pdata[i];

		if (!is_busy_enough(owner, busy))
			continue;
		judge_alone(workloads, job, owner);
		left -= owner->samples;
		alone++;
	}

	struct workload *others = gather_others(workloads, job);

	workloads->several = alone + (left > 0) > 1;
	if (others && !job->targets)
		others->notes_only = (alone && left < MIN_SAMPLES) || mostly_idle;
}

static struct owner *sole_program(const struct owners *owners)
{
	for (size_t i = 0; owners->program_count == 1 && i < owners->list->len; i++)
		if (((struct owner *)owners->list->pdata[i])->is_program)
			return owners->list->pdata[i];
	return NULL;
}

/*
 * A converter reads a binary's samples whoever ran it, the idle loop's too. Hardware trace is
 * followed by processor, and not by process.
 */
static bool can_be_divided(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;

	return recording->trace_format == PV_FORMAT_NONE &&
	       (examination->job->workloads || !(recording->consumer & PV_FOR_CONVERTERS));
}

int workloads_init(struct workloads *workloads, const struct examination *examination)
{
	struct owners *owners = &workloads->owners;
	int r = 0;

	*workloads = (struct workloads){ .list = g_ptr_array_new_with_free_func(destroy_workload) };
	owners_init(owners, &examination->processes);
	add_workload(workloads, NULL);
	add_workload(workloads, NULL);

	struct owner *program = sole_program(owners);

	if (!can_be_divided(examination)) {
		assign_rest(owners, add_workload(workloads, program ? program->name : NULL));
		workloads_at(workloads, WORKLOAD_FIRST_JUDGED)->owner = program;
		return 0;
	}

	owners->idle->workload = workloads_at(workloads, WORKLOAD_IDLE);
	if (program && !is_of_a_host(examination, owners)) {
		/* That spares a pass over the samples. */
		judge_alone(workloads, examination->job, program);
		assign_rest(owners, program->workload);
	} else if ((r = owners_count(owners)) == 0) {
		divide(workloads, examination);
	}
	assign_rest(owners, workloads_at(workloads, WORKLOAD_UNSELECTED));
	return r;
}

static int compare_workloads(const void *left, const void *right)
{
	const struct workload *a = *(struct workload *const *)left;
	const struct workload *b = *(struct workload *const *)right;

	return COMPARE(counts_samples(&b->scope.counts), counts_samples(&a->scope.counts))
		       ?: g_strcmp0(a->name, b->name);
}

void workloads_sort(struct workloads *workloads)
{
	qsort(workloads->list->pdata + WORKLOAD_FIRST_JUDGED,
	      workloads->list->len - WORKLOAD_FIRST_JUDGED, sizeof(void *), compare_workloads);
}

void workloads_done(struct workloads *workloads)
{
	g_ptr_array_unref(workloads->list);
	owners_done(&workloads->owners);
}
