#include "engine/engine.h"

#include "base/transient.h"
#include "engine/first_pass.h"
#include "engine/fold.h"
#include "engine/naming.h"
#include "engine/next_step.h"
#include "engine/records.h"
#include "engine/run.h"
#include "engine/samples.h"
#include "engine/summary.h"
#include "engine/totals.h"

static enum integrity integrity_of(const struct perfdata *perfdata)
{
	const struct pv_tally *damage = perfdata->problems.damage;

	if (damage[PV_DAMAGE_CUT].count || damage[PV_DAMAGE_UNFINISHED].count)
		return INTEGRITY_TRUNCATED;
	for (enum pv_damage_kind kind = PV_DAMAGE_HEADER; kind <= PV_DAMAGE_COMPRESSION; kind++)
		if (damage[kind].count)
			return INTEGRITY_MALFORMED;
	if (damage[PV_DAMAGE_TEXT].count)
		return INTEGRITY_MALFORMED;
	if (perfdata->files->directory || (perfdata->pipe_mode && !perfdata->packed))
		return INTEGRITY_NO_END_MARK;
	return INTEGRITY_WHOLE;
}

static bool is_worth_judging(const struct engine_job *job, const struct perfdata *perfdata)
{
	return integrity_of(perfdata) >= job->required_integrity;
}

static void show_trace_event(void *context, const struct pv_trace_event *event)
{
	struct examination *examination = context;

	if (event->kind == PV_TRACE_BAD_PACKET)
		examination->result->integrity = INTEGRITY_MALFORMED;
	RUNS_CALL(examination, trace, event);
}

static void show_contradiction(void *context, const struct pv_contradiction *found)
{
	runs_show_contradiction(context, found);
}

static void show_trace_progress(void *context, double fraction)
{
	examination_progress(context, STAGE_TRACE, fraction);
}

static int examine_trace(struct examination *examination)
{
	const struct trace_observer observer = { show_trace_event,
						 show_contradiction,
						 show_trace_progress,
						 examination,
						 examination->job->trace_probe,
						 examination->job->threads,
						 examination->job->chunk_bytes };
	struct trace_totals totals = { 0 };
	const int r = trace_decode(&examination->trace, &observer, &totals);

	if (totals.why_undecoded)
		examination->recording.undecoded_trace = totals.why_undecoded;
	examination->result->undecoded_trace = g_strdup(examination->recording.undecoded_trace);
	examination->recording.instructions = totals.instructions;
	examination->recording.trace_branches = totals.branches;
	/* A recording with trace is not divided. */
	if (totals.unmapped_branches) {
		examination->file.counts.unmapped_addresses += totals.unmapped_branches;
		workloads_at(&examination->workloads, WORKLOAD_FIRST_JUDGED)
			->scope.counts.unmapped_addresses += totals.unmapped_branches;
	}
	return r;
}

static void show_damage(struct examination *examination)
{
	for (enum pv_damage_kind kind = PV_DAMAGE_CUT; kind < DAMAGE_KINDS; kind++) {
		const struct pv_damage damage = { kind,
						  &examination->perfdata->problems.damage[kind] };

		if (damage.tally->count)
			RUNS_CALL(examination, damage, &damage);
	}
}

static void finish_workload(struct examination *examination, const struct workload *workload)
{
	const struct result *result = examination->result;
	const unsigned remarks = result->findings->len + result->outcomes->len;

	totals_show_workload(examination, workload);

	const bool listed = summary_describe_workload(examination, workload);

	runs_finish_workload(workload, listed);
	/* One that never ran the target was not judged, and must not be called clean. */
	if (listed && examination->workloads.several && examination->recording.has_targets &&
	    !examination->recording.addresses && !workload->scope.stacks.view.count &&
	    remarks == result->findings->len + result->outcomes->len)
		g_ptr_array_remove_index(result->workloads, result->workloads->len - 1);
}

static void finish_checks(struct examination *examination)
{
	struct workloads *workloads = &examination->workloads;

	totals_show_all_images(examination, &examination->file.counts);
	naming_finish(examination);
	summary_describe_file(examination);
	runs_finish_file(examination);

	workloads_sort(workloads);
	for (size_t i = WORKLOAD_FIRST_JUDGED; i < workloads->list->len; i++)
		finish_workload(examination, workloads_at(workloads, i));
	summary_describe_judged(examination);
	runs_conclude(examination);
	/* Suppressions can ask for the host. */
	summary_describe_origin(examination->perfdata, examination->result);
	next_step_describe(examination);
}

static int run_checks(struct examination *examination)
{
	const struct workloads *workloads = &examination->workloads;
	int r;

	stack_judge_init(&examination->stacks, &examination->processes);
	scope_init(&examination->file, examination->perfdata);
	examination->record_runs = g_ptr_array_new();
	examination->shown_images = g_ptr_array_new();
	examination->remedies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (workloads->several || workloads->list->len == WORKLOAD_FIRST_JUDGED)
		examination->file_stacks = examination->stacks.file_totals =
			&examination->file.stacks;
	else
		examination->file_stacks =
			&workloads_at(workloads, WORKLOAD_FIRST_JUDGED)->scope.stacks;

	if (examination->job->fold)
		examination->folding = folding_new(&examination->stacks);
	runs_start(examination);
	records_show_collected(examination);
	r = samples_examine(examination);
	if (r == 0)
		r = examine_trace(examination);
	if (r == 0) {
		show_damage(examination);
		finish_checks(examination);
		r = examination->folding ? fold_write(examination) : 0;
	}
	g_hash_table_unref(examination->remedies);
	g_ptr_array_unref(examination->shown_images);
	g_ptr_array_unref(examination->record_runs);
	scope_done(&examination->file);
	folding_free(examination->folding);
	stack_judge_done(&examination->stacks);
	return r;
}

static int examine(const struct engine_job *job, struct perfdata *perfdata, struct result *result)
{
	struct examination examination = { .job = job, .result = result, .perfdata = perfdata };
	int r;

	first_pass_init(&examination);
	r = first_pass_run(&examination);
	if (r == 0 && is_worth_judging(job, perfdata)) {
		r = workloads_init(&examination.workloads, &examination)
			    ?: run_checks(&examination);
		workloads_done(&examination.workloads);
	}
	first_pass_done(&examination);
	return r;
}

struct result *engine_run(const struct engine_job *job)
{
	AUTO(perfdata) perfdata = perfdata_new(&job->files);
	struct result *result = result_new();
	int r = perfdata_open(perfdata);

	result->integrity = INTEGRITY_WHOLE;
	if (r == 0 && is_worth_judging(job, perfdata))
		r = examine(job, perfdata, result);
	result->integrity = MIN(result->integrity, integrity_of(perfdata));

	summary_describe_origin(perfdata, result);
	/* An image or archive that was past a limit leaves a reason without stopping the work. */
	if (r < 0 || perfdata->problems.error) {
		g_ptr_array_set_size(result->findings, 0);
		g_ptr_array_set_size(result->outcomes, 0);
		g_clear_pointer(&result->record_options, g_free);
		g_clear_pointer(&result->next_step, g_free);
		result_fail(result, r == -ENOEXEC ? RESULT_NOT_A_RECORDING : RESULT_FAILED, "%s",
			    perfdata->problems.error ? perfdata->problems.error : g_strerror(-r));
		result->transient = error_is_transient(perfdata->problems.error_code ?: r);
	} else if (result->integrity < job->required_integrity) {
		result->state = RESULT_UNSETTLED;
	}
	return result;
}
