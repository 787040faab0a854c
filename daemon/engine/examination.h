/* All that is known about the recording that is being checked. */
#ifndef PERFVET_ENGINE_EXAMINATION_H
#define PERFVET_ENGINE_EXAMINATION_H

#include "engine/engine.h"
#include "engine/workloads.h"
#include "perfdata/chunks.h"
#include "process/code.h"
#include "trace/trace.h"
#include "unwind/stack_judge.h"

struct examination {
	const struct engine_job *job;
	struct result *result;
	struct pv_recording recording;

	struct perfdata *perfdata;
	struct images images;
	struct processes processes;
	struct trace trace;
	struct chunk_index chunks; /* empty unless the job has threads */
	bool perf_starts_workload; /* for these two, see common/tasks.h */
	uint32_t started_pid;
	struct pv_spe_totals spe;
	struct density *density; /* NULL unless the consumer is a converter */
	struct folding *folding; /* NULL unless the job asks for folded stacks */

	/* While the checks run. */
	struct stack_judge stacks;
	struct workloads workloads;
	struct scope file;
	struct stack_totals *file_stacks; /* its own, or those of its only workload */
	GHashTable *remedies; /* by finding; see next_step.c */
	GPtrArray *record_runs; /* those of the file's runs that are shown records */
	GPtrArray *shown_images; /* see totals_show_workload() */
	/* Of the sample that checks are being shown; NULL for a guest's, and between samples. */
	const struct viewpoint *viewpoint;
	uint64_t unnamed_caller; /* of that sample; see naming_judge_callers() */
};

/* The stages of the work, each of which reports its own progress from 0 to 1. */
enum stage {
	STAGE_FIRST_PASS,
	STAGE_SAMPLES,
	STAGE_TRACE,
};

static inline void examination_progress(const struct examination *examination, enum stage stage,
					double fraction)
{
	const double trace_from = examination->trace.aux.fragments->len ? 0.2 : 1;
	const double bounds[] = { 0, 0.1, trace_from, 1 };

	if (examination->job->progress)
		examination->job->progress(examination->job->progress_context,
					   bounds[stage] + (bounds[stage + 1] - bounds[stage]) *
								   MIN(fraction, 0.999));
}

/* Progress is reported once in so many records. */
#define PROGRESS_RECORDS 4096

#endif
