/* One check's run over one recording: the host's side of <perfvet/check.h>. */
#ifndef PERFVET_ENGINE_RUN_H
#define PERFVET_ENGINE_RUN_H

#include "engine/examination.h"

struct pv_run {
	struct examination *examination;
	const struct pv_check *check;
	GHashTable *options;
	bool active; /* false if the check is for other consumers */
	bool examined;
	char *skip_reason;

	void *state;
	GHashTable *image_states;
	GHashTable *keyed_states;
	GStringChunk *texts;
	GPtrArray *allocations; /* freed with the run */

	GHashTable *findings; /* the result's own, by cause and image path */
};

/* Makes a run for each check of the job, and starts it. */
void runs_start(struct examination *examination);

/* Finishes each run and gives the result its outcome. */
void runs_finish(struct examination *examination);

/* Shows `argument` to every check that has the callback. */
#define RUNS_CALL(examination, callback, argument)                                           \
	do {                                                                                 \
		for (size_t run_ = 0; run_ < (examination)->runs->len; run_++) {             \
			struct pv_run *called_ = (examination)->runs->pdata[run_];           \
                                                                                             \
			if (called_->active && called_->check->callback)                     \
				called_->check->callback(called_, called_->state, argument); \
		}                                                                            \
	} while (0)

#endif
