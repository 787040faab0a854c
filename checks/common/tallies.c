#include "common/check.h"

bool tally_joins(struct pv_run *run, struct pv_tally *tally, const struct pv_sample *sample,
		 enum pv_join_kind kind)
{
	const uint64_t before = tally->count;

	for (size_t i = 0; i < sample->branch_count; i++) {
		struct pv_location *example =
			sample->joins[i].kind == kind
				? pv_tally_sample(run, tally, sample, sample->joins[i].start)
				: NULL;

		if (example)
			example->detail = pv_text(run, "the next branch leaves from %#" PRIx64,
						  sample->branches[i].from);
	}
	return tally->count > before;
}

void count_kernel_tracers(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct kernel_tracers *tracers = state;

	if (event->kind == PV_TRACE_SOURCE_END) {
		tracers->count++;
		tracers->in_kernel.count += event->source->in_kernel;
	}
}
