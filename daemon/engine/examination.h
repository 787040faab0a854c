/* All that is known about the recording that is being checked. */
#ifndef PERFVET_ENGINE_EXAMINATION_H
#define PERFVET_ENGINE_EXAMINATION_H

#include "engine/engine.h"
#include "perfdata/chunks.h"
#include "process/code.h"
#include "process/counts.h"
#include "trace/trace.h"
#include "unwind/stack_judge.h"

/* Samples that are judged together. */
struct scope {
	struct counts counts;
	struct stack_totals stacks;
};

struct examination {
	const struct engine_job *job;
	struct result *result;
	struct pv_recording recording;

	struct perfdata *perfdata;
	struct images images;
	struct processes processes;
	struct trace trace;
	struct chunk_index chunks; /* empty unless the job has threads */
	struct pv_spe_totals spe;
	struct density *density; /* NULL unless the consumer is a converter */
	struct stack_judge stacks; /* while the checks run */
	struct scope file;

	GPtrArray *runs; /* struct pv_run */
	GPtrArray *record_runs; /* those of them that are shown records */
	/* Of the sample that checks are being shown; NULL for a guest's, and between samples. */
	const struct viewpoint *viewpoint;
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
