#include <perfvet/check.h>

#define DEFAULT_MAX_STACK 127

struct state {
	struct pv_tally at_limit;
	struct pv_tally full_dumps;
	uint64_t dumps;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const size_t limit = sample->event->sample_max_stack ? sample->event->sample_max_stack
							     : DEFAULT_MAX_STACK;
	struct state *seen = state;
	size_t depth = 0;

	seen->dumps += sample->user_stack_size > 0;
	if (sample->user_stack_size && sample->user_stack_used == sample->user_stack_size)
		pv_tally_sample(run, &seen->full_dumps, sample, sample->ip);
	if (sample->frame_count < limit || sample->event->decoded)
		return;

	for (size_t i = 0; i < sample->frame_count; i++)
		depth += sample->frames[i] < PV_FIRST_CONTEXT_MARKER;
	if (depth == limit)
		pv_tally_sample(run, &seen->at_limit, sample, sample->ip);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool for_graph = recording->consumer == PV_FOR_FLAMEGRAPH;
	const double min_percent = pv_option_number(run, "min_percent");
	const uint64_t chains = recording->totals.callchains;
	const struct state *seen = state;

	if (chains || seen->dumps)
		pv_examined(run);
	if (pv_percent(seen->at_limit.count, chains) >= min_percent)
		pv_report(run,
			  PV_FINDING(.cause = "depth", .severity = for_graph ? PV_WARNING : PV_NOTE,
				     .tally = &seen->at_limit, .total = chains),
			  "%s %s at the depth limit",
			  pv_ratio(run, seen->at_limit.count, chains, "callchain", "callchains"),
			  pv_plural(seen->at_limit.count, "ends", "end"));
	if (for_graph && pv_percent(seen->full_dumps.count, seen->dumps) >= min_percent)
		pv_report(run,
			  PV_FINDING(.cause = "dump", .severity = PV_NOTE,
				     .tally = &seen->full_dumps, .total = seen->dumps,
				     .remedy = "If the graph lacks its roots, record with perf "
					       "record --call-graph dwarf,32768."),
			  "%s %s full, so outer frames may be missing",
			  pv_ratio(run, seen->full_dumps.count, seen->dumps, "stack dump",
				   "stack dumps"),
			  pv_plural(seen->full_dumps.count, "is", "are"));
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "5",
	  "The share of callchains that must be cut off. Rare deep recursion stays below "
	  "it." },
	{ 0 },
};

const struct pv_check pv_check_stack_truncated = {
	.size = sizeof(struct pv_check),
	.id = "stack-truncated",
	.message_id = "663c568b1be24d1096284bfb190387fa",
	.severity = PV_WARNING,
	.summary = "callchains cut off at the depth limit",
	.explanation = "A callchain that reaches the kernel's limit (127 frames unless raised) has "
		       "lost its outermost callers, which makes a plausible but wrong graph. This "
		       "is a warning with --for flamegraph, and otherwise a note.\n\n"
		       "With --call-graph dwarf, perf copies a fixed amount of the stack. Most "
		       "copies fill that space, and a full copy may or may not hold every frame. "
		       "Full copies are therefore only a note, and only with --for flamegraph.",
	.remedy = "Raise the limit (sysctl kernel.perf_event_max_stack=512) and record again.",
	.options = options,
	.sample_traits = PV_HAS_CALLCHAIN | PV_HAS_USER_STACK,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
