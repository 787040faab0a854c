/* Starts and finishes the runs of all checks, for the file and for each workload. */
#include "base/each.h"
#include "base/number.h"
#include "engine/run.h"

void run_free(struct pv_run *run)
{
	if (!run)
		return;

	g_string_chunk_free(run->texts);
	g_ptr_array_unref(run->allocations);
	g_clear_pointer(&run->keyed_states, g_hash_table_unref);
	g_clear_pointer(&run->image_states, g_hash_table_unref);
	g_hash_table_unref(run->findings);
	g_free(run->state);
	g_free(run->skip_reason);
	g_free(run);
}

static struct pv_run *start_run(struct examination *examination, const struct engine_check *named,
				struct workload *workload, struct pv_run *file_run)
{
	struct scope *scope = workload ? &workload->scope : &examination->file;
	const struct pv_check *check = named->check;
	struct pv_run *run = g_new(struct pv_run, 1);

	*run = (struct pv_run){
		.examination = examination,
		.check = check,
		.options = named->options,
		.workload = workload,
		.file_run = file_run ?: run,
		.active = !check->consumers || (check->consumers & examination->job->consumer),
		.state = g_malloc0(check->state_size),
		.findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.texts = g_string_chunk_new(256),
		.allocations = g_ptr_array_new_with_free_func(g_free),
	};
	g_ptr_array_add(scope->runs, run);
	if (run->active && check->start)
		check->start(run, run->state);
	if (run->active && (workload || !(run->per_workload || run->on_judged_samples)))
		scope_add_listener(scope, run);
	return run;
}

void runs_start(struct examination *examination)
{
	const struct workloads *workloads = &examination->workloads;
	const struct engine_job *job = examination->job;

	for (size_t i = 0; i < job->check_count; i++) {
		struct pv_run *run = start_run(examination, &job->checks[i], NULL, NULL);

		if (run->active && run->check->record)
			g_ptr_array_add(examination->record_runs, run);
		for (size_t at = WORKLOAD_FIRST_JUDGED; at < workloads->list->len; at++) {
			struct workload *workload = workloads_at(workloads, at);

			if (run->per_workload)
				start_run(examination, &job->checks[i], workload, run);
			else if (run->on_judged_samples)
				scope_add_listener(&workload->scope, run);
		}
	}
}

static void show_contradiction(const struct scope *scope, const struct pv_contradiction *found)
{
	FOR_EACH_POINTER (struct pv_run, run, scope->runs)
		if (run->active && run->check->contradiction &&
		    (run->workload || !run->per_workload))
			run->check->contradiction(run, run->state, found);
}

/* A file that only callers lie in has no counts, but may be charged with broken stacks. */
static bool has_used(const struct scope *scope, const struct pv_image *image)
{
	for (size_t i = 0; i < scope->stacks.view.fault_count; i++)
		if (scope->stacks.view.faults[i]->image == image)
			return true;
	return g_hash_table_contains(scope->counts.by_image, image);
}

void runs_show_contradiction(struct examination *examination, const struct pv_contradiction *found)
{
	const struct workloads *workloads = &examination->workloads;

	show_contradiction(&examination->file, found);
	for (size_t i = WORKLOAD_FIRST_JUDGED; i < workloads->list->len; i++) {
		const struct scope *scope = &workloads_at(workloads, i)->scope;

		if (!workloads->several || has_used(scope, found->image))
			show_contradiction(scope, found);
	}
}

void runs_finish_file(struct examination *examination)
{
	FOR_EACH_POINTER (struct pv_run, run, examination->file.runs) {
		void (*finish)(struct pv_run *, void *) =
			run->per_workload || run->on_judged_samples ? run->finish_file
								    : run->check->finish;

		result_add_outcome(examination->result)->check = g_strdup(run->check->id);
		if (run->active && finish)
			finish(run, run->state);
	}
}

void runs_finish_workload(const struct workload *workload, bool listed)
{
	FOR_EACH_POINTER (struct pv_run, run, workload->scope.runs) {
		if (run->check->finish)
			run->check->finish(run, run->state);
		run->file_run->examined |= run->examined;
		if (!run->skip_reason)
			continue;

		if (run->file_run->skipped_workloads++ == 0)
			run->file_run->first_skipped = run;
		if (listed)
			*result_add_outcome(run->examination->result) = (struct check_outcome){
				.check = g_strdup(run->check->id),
				.workload = g_strdup(workload->name),
				.outcome = OUTCOME_SKIPPED,
				.skip_reason = g_strdup(run->skip_reason),
			};
	}
}

static char *skip_reason_of(const struct pv_run *run)
{
	const struct pv_run *first = run->first_skipped;
	const size_t more = run->skipped_workloads - 1;

	if (run->skip_reason || !first)
		return g_strdup(run->skip_reason);
	if (!run->examination->workloads.several)
		return g_strdup(first->skip_reason);
	if (more == 0)
		return g_strdup_printf("in %s, %s", first->workload->name, first->skip_reason);
	return g_strdup_printf("in %s (and %s more %s), %s", first->workload->name,
			       number_format(more).text, pv_plural(more, "workload", "workloads"),
			       first->skip_reason);
}

void runs_conclude(struct examination *examination)
{
	for (size_t i = 0; i < examination->file.runs->len; i++) {
		struct pv_run *run = examination->file.runs->pdata[i];
		struct check_outcome *outcome = examination->result->outcomes->pdata[i];

		if (run->on_judged_samples && !run->per_workload && run->check->finish)
			run->check->finish(run, run->state);
		outcome->skip_reason = skip_reason_of(run);
		if (outcome->skip_reason)
			outcome->outcome = OUTCOME_SKIPPED;
		else
			outcome->outcome = run->examined ? OUTCOME_PASSED : OUTCOME_NOT_APPLICABLE;
	}
}
