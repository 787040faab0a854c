/* Samples that are judged together: those of the file, or those of one workload. */
#ifndef PERFVET_ENGINE_SCOPE_H
#define PERFVET_ENGINE_SCOPE_H

#include "process/counts.h"
#include "unwind/stack_totals.h"

struct listener {
	struct pv_run *run;
	uint32_t traits; /* 0: all samples */
};

struct scope {
	struct counts counts;
	struct stack_totals stacks;
	GPtrArray *runs; /* struct pv_run */
	GArray *listeners; /* of those, the ones that see samples; those that want all come first */
	size_t listeners_to_all;
	uint32_t wanted_traits; /* by any of the others */
};

void scope_init(struct scope *scope, const struct perfdata *perfdata);
void scope_done(struct scope *scope);

/* From now on the run is shown the scope's samples, if its check wants any. */
void scope_add_listener(struct scope *scope, struct pv_run *run);

void scope_show_sample(const struct scope *scope, const struct pv_sample *sample);

#endif
