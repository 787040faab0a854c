#include <perfvet/callstack.h>
#include <perfvet/runtime.h>

#define DEFAULT_MAX_STACK 127
#define MOST_FRAMES_IN_A_RECORD 8000

static struct pv_tally add_up(const struct pv_call_stacks *stacks, enum pv_stack_cause cause)
{
	struct pv_tally sum = { 0 };

	for (size_t i = 0; i < stacks->fault_count; i++) {
		const struct pv_tally *tally = stacks->faults[i]->tally;

		if (stacks->faults[i]->cause != cause)
			continue;
		sum.count += tally->count;
		for (size_t example = 0; example < tally->example_count; example++)
			pv_tally_add(&sum, 0, &tally->examples[example]);
	}
	return sum;
}

static const char *depth_remedy(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	unsigned frames = 1024;

	if (stacks->deepest_cut < DEFAULT_MAX_STACK)
		return "Record again with plain perf record -g, which allows 127 frames.";
	if (2 * stacks->deepest_cut > MOST_FRAMES_IN_A_RECORD)
		return "A record has no room for much deeper stacks. Reduce the recursion, or "
		       "accept the loss.";

	while (frames < 2 * stacks->deepest_cut)
		frames *= 2;
	frames = frames < MOST_FRAMES_IN_A_RECORD ? frames : MOST_FRAMES_IN_A_RECORD;
	return pv_text(run,
		       "Raise the limit (sysctl kernel.perf_event_max_stack=%u) and record again "
		       "with plain perf record -g. On another machine, give perf report or perf "
		       "script --max-stack %u.",
		       frames, frames);
}

static const char *frame_pointer_way(struct pv_run *run, const struct pv_tally *cut)
{
	const struct pv_runtime *runtime = pv_mapping_runtime(run, cut->examples[0].mapping);

	if (runtime->kind == PV_RUNTIME_NATIVE)
		return "Build with -fno-omit-frame-pointer and record with perf record -g.";
	return pv_text(run, "Record with perf record -g, which follows frame pointers. %s",
		       runtime->frame_pointer_remedy);
}

static const char *dump_remedy(struct pv_run *run, const struct pv_call_stacks *stacks,
			       const struct pv_tally *cut)
{
	const struct pv_recording *recording = pv_recording(run);
	uint32_t asked_bytes = 0;

	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->sample_stack_user > asked_bytes)
			asked_bytes = recording->events[i]->sample_stack_user;

	if (stacks->sufficient_dump_bytes > asked_bytes)
		return pv_text(
			run,
			"Record with perf record --call-graph dwarf,%u, which holds these stacks.",
			stacks->sufficient_dump_bytes);
	if (asked_bytes >= PV_LARGEST_STACK_DUMP_BYTES || 2 * stacks->beyond_any_dump > cut->count)
		return pv_text(run, "No dump that perf can take holds these stacks. %s",
			       frame_pointer_way(run, cut));
	return pv_text(run,
		       "Try the largest dump, perf record --call-graph dwarf,%u. The stacks may be "
		       "larger still, and then no dump holds them. %s",
		       PV_LARGEST_STACK_DUMP_BYTES, frame_pointer_way(run, cut));
}

static const char *remedy_for(struct pv_run *run, const struct pv_call_stacks *stacks,
			      enum pv_stack_cause cause, const struct pv_tally *cut)
{
	switch (cause) {
	case PV_CAUSE_DEPTH_LIMIT:
		return depth_remedy(run, stacks);
	case PV_CAUSE_DEFERRED_DEPTH_LIMIT:
		return "That limit is fixed. Record with plain perf record -g, after sysctl "
		       "kernel.perf_event_max_stack=1024, and read it with --max-stack 1024.";
	case PV_CAUSE_DUMP_TOO_SMALL:
		return dump_remedy(run, stacks, cut);
	default:
		return pv_text(run,
			       "A larger dump does not help: the kernel stops at a page of the "
			       "stack that was never touched, as in a large buffer. %s",
			       frame_pointer_way(run, cut));
	}
}

static void finish(struct pv_run *run, void *state)
{
	static const struct {
		enum pv_stack_cause cause;
		const char *id;
		const char *where;
	} limits[] = {
		{ PV_CAUSE_DEPTH_LIMIT, "depth", "at the kernel's depth limit" },
		{ PV_CAUSE_DEFERRED_DEPTH_LIMIT, "deferred-depth",
		  "at the limit of 510 frames for deferred chains" },
		{ PV_CAUSE_DUMP_TOO_SMALL, "dump", "where the stack dump is full" },
		{ PV_CAUSE_DUMP_ENDED_EARLY, "short-copy",
		  "where the kernel could copy no more of it" },
	};
	const struct pv_call_stacks *stacks = pv_call_stacks(run);

	(void)state;
	if (stacks->count)
		pv_examined(run);
	for (size_t i = 0; i < sizeof(limits) / sizeof(*limits); i++) {
		const struct pv_tally cut = add_up(stacks, limits[i].cause);
		const enum pv_severity severity = pv_cut_stacks_severity(run, cut.count);

		if (severity)
			pv_report(run,
				  PV_FINDING(.cause = limits[i].id, .severity = severity,
					     .tally = &cut, .total = stacks->count,
					     .remedy = remedy_for(run, stacks, limits[i].cause,
								  &cut)),
				  "%s %s short of main, %s",
				  pv_ratio(run, cut.count, stacks->count, "stack", "stacks"),
				  pv_plural(cut.count, "ends", "end"), limits[i].where);
	}
	if (pv_percent(stacks->deep_deferred, stacks->count) >=
	    pv_option_number(run, "min_percent"))
		pv_report(run,
			  PV_FINDING(.cause = "max-stack", .severity = PV_NOTE,
				     .tally = PV_COUNT(stacks->deep_deferred),
				     .total = stacks->count,
				     .remedy = "Give perf report or perf script --max-stack 510."),
			  "%s %s whole, but deeper than the 127 frames that perf shows by default",
			  pv_ratio(run, stacks->deep_deferred, stacks->count, "stack", "stacks"),
			  pv_plural(stacks->deep_deferred, "is", "are"));
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of user stacks from which there is a finding. With --for flamegraph, cut "
	  "stacks are a warning from this share. Rare deep recursion stays below it." },
	{ "warning_percent", PV_OPTION_PERCENT, "50",
	  "Without --for flamegraph, the share of user stacks that must be cut for a warning." },
	{ 0 },
};

const struct pv_check pv_check_stack_truncated = {
	.size = sizeof(struct pv_check),
	.id = "stack-truncated",
	.message_id = "663c568b1be24d1096284bfb190387fa",
	.severity = PV_WARNING,
	.summary = "call stacks cut off by the depth limit or the size of the dump",
	.explanation =
		"A chain that reaches the kernel's limit (127 frames unless raised) has lost its "
		"outermost callers, which makes a plausible but wrong graph. So has a stack dump "
		"(--call-graph dwarf) that ends before main.\n\n"
		"Most dumps are full and hold every frame all the same, so each is unwound, and "
		"counts only if unwinding needs a word that it lacks. The remedy gives the size "
		"that would do. Cut stacks are counted together with those of callchain-broken.",
	.remedy = "Raise the limit (sysctl kernel.perf_event_max_stack=1024) and record again.",
	.options = options,
	.finish = finish,
};
