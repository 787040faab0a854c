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
	struct known_chains *known_chains;
	struct stack_trail *trail; /* of the latest stack; NULL unless it is asked for */
};

/* kernel.perf_event_max_stack unless it was changed, and the most that perf shows unasked. */
#define DEFAULT_MAX_STACK 127

static inline size_t stack_depth_limit(const struct pv_event *event)
{
	return event->sample_max_stack ?: DEFAULT_MAX_STACK;
}

/* After the first pass. */
void stack_judge_init(struct stack_judge *judge, const struct processes *processes);
void stack_judge_done(struct stack_judge *judge);

void stack_judge_keep_trail(struct stack_judge *judge);

/* Before each sample and deferred chain, even one that the judge will not see. */
static inline void stack_judge_clear_trail(struct stack_judge *judge)
{
	if (judge->trail)
		judge->trail->count = 0;
}

/* For each sample in order, once its mapping is found from there. Sets its `stack_state`. */
void stack_judge_sample(struct stack_judge *judge, struct stack_totals *totals,
			struct sample *sample, const struct viewpoint *viewpoint);

/* For a RECORD_CALLCHAIN_DEFERRED. */
void stack_judge_deferred(struct stack_judge *judge, struct stack_totals *totals,
			  const struct record *record);

/* After the last sample, for each image. False if its samples do not contradict its file. */
bool stack_judge_image(const struct stack_judge *judge, const struct image *image,
		       struct pv_contradiction *ret);

#endif
