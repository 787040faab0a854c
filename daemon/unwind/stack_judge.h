/* Holds each sample's address and user stack against the code, once for all checks. */
#ifndef PERFVET_UNWIND_STACK_JUDGE_H
#define PERFVET_UNWIND_STACK_JUDGE_H

#include "perfdata/sample.h"
#include "unwind/stack_totals.h"

struct stack_judge {
	const struct processes *processes;
	enum isa isa; /* of the registers in samples; ISA_UNKNOWN if perfvet cannot unwind it */
	enum perf_unwinder perf_unwinder;
	struct frame_sites sites;
	struct stack_totals *file_totals; /* that get every stack as well; or NULL */

	GHashTable *waiting; /* by thread: how many samples await its next deferred chain */
	GArray *deferred_frames;
};

/* After the first pass. */
void stack_judge_init(struct stack_judge *judge, const struct processes *processes);
void stack_judge_done(struct stack_judge *judge);

/*
 * For each sample in order, once its mapping has been found from that viewpoint. Sets its
 * `stack_state`.
 */
void stack_judge_sample(struct stack_judge *judge, struct stack_totals *totals,
			struct sample *sample, const struct viewpoint *viewpoint);

/* For a RECORD_CALLCHAIN_DEFERRED. */
void stack_judge_deferred(struct stack_judge *judge, struct stack_totals *totals,
			  const struct record *record);

/* After the last sample, for each image. False if its samples do not contradict its file. */
bool stack_judge_image(const struct stack_judge *judge, const struct image *image,
		       struct pv_contradiction *ret);

#endif
