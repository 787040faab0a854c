/* Turns samples into folded stacks: `program;main;serve;parse 1250000`. */
#ifndef PERFVET_FOLDED_FOLDING_H
#define PERFVET_FOLDED_FOLDING_H

#include "unwind/stack_judge.h"

/* From now on the judge keeps a trail, which is where the user frames come from. */
struct folding *folding_new(struct stack_judge *judge);
void folding_free(struct folding *folding);

/* Just after the judge has seen the sample. The viewpoint is NULL for a guest's. */
void folding_add_sample(struct folding *folding, const struct sample *sample,
			const struct viewpoint *viewpoint);

/* Just after the judge has seen the RECORD_CALLCHAIN_DEFERRED. */
void folding_add_deferred_chain(struct folding *folding, const struct record *record);

/* Once, after the judge has concluded. `chosen` is by the index of an event. Returns -errno. */
int folding_write(struct folding *folding, const bool *chosen, int fd);

#endif
