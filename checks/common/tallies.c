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

void count_tracers(struct pv_run *run, void *tracers, const struct pv_trace_event *event)
{
	struct tracers *sum = tracers;

	if (event->kind == PV_TRACE_SOURCE_END) {
		sum->count++;
		sum->in_kernel += event->source->in_kernel;
		sum->syncs += event->source->syncs;
	}
}

void tally_once(struct pv_run *run, struct pv_tally *tally, uint64_t key,
		const struct pv_location *where)
{
	if (!*keyed_flag(run, key))
		pv_tally_add(tally, 1, where);
	*keyed_flag(run, key) = true;
}

uint64_t samples_with(const struct pv_run *run, uint64_t fields)
{
	uint64_t samples = 0;

	FOR_EACH_EVENT (event, pv_recording(run))
		if (event->sample_type & fields)
			samples += event->totals.samples;
	return samples;
}
