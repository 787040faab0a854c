/* Adds up the diagnoses of single stacks into what checks see. */
#ifndef PERFVET_UNWIND_STACK_TOTALS_H
#define PERFVET_UNWIND_STACK_TOTALS_H

#include "unwind/stack_blame.h"

#define RECENT_GROUPS 251
#define DUMP_STEP_BYTES 4096
#define DUMP_STEPS (PV_LARGEST_STACK_DUMP_BYTES / DUMP_STEP_BYTES + 1)

struct stack_fault {
	struct pv_stack_fault view;
	struct pv_tally tally;
	enum fault_code code;
};

struct stack_totals {
	struct pv_call_stacks view;
	GHashTable *groups; /* struct stack_group, one for each cause in each function */
	struct stack_group *recent[RECENT_GROUPS]; /* by hash, to spare most look-ups */
	GPtrArray *faults;
	uint64_t small_dumps;
	uint64_t cured_by[DUMP_STEPS]; /* of those, by the steps that a dump needs, less 1 */
};

void stack_totals_init(struct stack_totals *totals);
void stack_totals_done(struct stack_totals *totals);

/* `count` samples share the stack. The group lives as long as the totals. */
struct stack_group *stack_totals_add(struct stack_totals *totals, const struct stack_walk *walk,
				     const struct stack_diagnosis *diagnosis, uint64_t count);

/* For another sample of a frame pointer chain that reached no limit. The group may be NULL. */
static inline void stack_totals_repeat(struct stack_totals *totals, struct stack_group *group)
{
	if (group) {
		totals->view.count++;
		group->count++;
	}
}

/* Completes the view, once each image's `sample_fit` is known. */
void stack_totals_conclude(struct stack_totals *totals, const struct frame_sites *sites);

#endif
