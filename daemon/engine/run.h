/* One check's run over a recording, or over one of its workloads: the host's side of
 * <perfvet/check.h>. */
#ifndef PERFVET_ENGINE_RUN_H
#define PERFVET_ENGINE_RUN_H

#include "engine/examination.h"

struct pv_run {
	struct examination *examination;
	const struct pv_check *check;
	GHashTable *options;
	const struct workload *workload; /* NULL in the run of the file */
	struct pv_run *file_run;
	bool active; /* false if the check is for other consumers */
	bool examined;
	char *skip_reason;

	/* Of the run of the file. */
	bool per_workload;
	bool on_judged_samples;
	void (*finish_file)(struct pv_run *run, void *state);
	const struct pv_run *first_skipped; /* of its workloads' runs */
	size_t skipped_workloads;

	void *state;
	GHashTable *image_states;
	GHashTable *keyed_states;
	GStringChunk *texts;
	GPtrArray *allocations; /* freed with the run */

	GHashTable *findings; /* the result's own, by cause and image path */
	struct finding *reported; /* the latest, or NULL if it lost to a twin */
};

void run_free(struct pv_run *run);

/* Makes the runs for each check of the job, and starts them. */
void runs_start(struct examination *examination);

/* These two need the scope's counts to be shown. `listed`: the result describes the workload. */
void runs_finish_file(struct examination *examination);
void runs_finish_workload(const struct workload *workload, bool listed);

/* After those, with the counts of all judged workloads shown. Gives each check its outcome. */
void runs_conclude(struct examination *examination);

/* To the checks of the file, and of each workload that has used the image. */
void runs_show_contradiction(struct examination *examination, const struct pv_contradiction *found);

/* Shows `argument` to every check that has the callback, in its run of the file. */
#define RUNS_CALL(examination, callback, argument)                                           \
	do {                                                                                 \
		for (size_t run_ = 0; run_ < (examination)->file.runs->len; run_++) {        \
			struct pv_run *called_ = (examination)->file.runs->pdata[run_];      \
                                                                                             \
			if (called_->active && called_->check->callback)                     \
				called_->check->callback(called_, called_->state, argument); \
		}                                                                            \
	} while (0)

#endif
