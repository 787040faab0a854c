#include "common/stacks.h"

#define DEFAULT_MAX_STACK 127
#define MOST_FRAMES_IN_A_RECORD 8000
#define DUMP_ENOUGH "Record with perf record --call-graph dwarf,%u, which holds these stacks."
#define READ_DEEPER "Give perf report or perf script --max-stack 510."
#define TRY_THE_LARGEST                                                                  \
	"Try the largest dump, perf record --call-graph dwarf,65528. The stacks may be " \
	"larger still, and then no dump holds them."

static struct pv_tally add_up(const struct pv_call_stacks *stacks, enum pv_stack_cause cause)
{
	struct pv_tally sum = { 0 };

	FOR_EACH_FAULT (fault, stacks)
		if (fault->cause == cause)
			add_tally(&sum, fault->tally);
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
	frames = MIN(frames, MOST_FRAMES_IN_A_RECORD);
	return pv_text(run,
		       "Raise the limit (sysctl kernel.perf_event_max_stack=%u) and record again "
		       "with plain perf record -g. On another machine, give perf report or perf "
		       "script --max-stack %u.",
		       frames, frames);
}

/* `why_not_dumps` goes first. */
static struct remedy use_frame_pointers(struct pv_run *run, const struct pv_tally *cut,
					const char *why_not_dumps)
{
	const struct pv_mapping *mapping = cut->examples[0].mapping;
	struct remedy remedy = remedy_for_code(run, FLAW_TOO_DEEP_FOR_DUMPS, mapping->image,
					       pv_mapping_runtime(run, mapping), NULL);

	remedy.text = pv_text(run, "%s %s", why_not_dumps, remedy.text);
	return remedy;
}

static struct remedy dump_remedy(struct pv_run *run, const struct pv_call_stacks *stacks,
				 const struct pv_tally *cut)
{
	const uint32_t enough = stacks->sufficient_dump_bytes;
	uint32_t asked_bytes = 0;

	FOR_EACH_EVENT (event, pv_recording(run))
		asked_bytes = MAX(asked_bytes, event->sample_stack_user);

	if (enough > asked_bytes)
		return (struct remedy){ pv_text(run, DUMP_ENOUGH, enough),
					.change.dump_bytes = enough };
	if (asked_bytes >= PV_LARGEST_STACK_DUMP_BYTES || 2 * stacks->beyond_any_dump > cut->count)
		return use_frame_pointers(run, cut,
					  "No dump that perf can take holds these stacks.");
	return (struct remedy){ use_frame_pointers(run, cut, TRY_THE_LARGEST).text,
				.change.dump_bytes = PV_LARGEST_STACK_DUMP_BYTES };
}

static struct remedy remedy_for(struct pv_run *run, const struct pv_call_stacks *stacks,
				enum pv_stack_cause cause, const struct pv_tally *cut)
{
	switch (cause) {
	case PV_CAUSE_DEPTH_LIMIT:
		return BY_HAND_AND_AGAIN(depth_remedy(run, stacks));
	case PV_CAUSE_DEFERRED_DEPTH_LIMIT:
		return BY_HAND_AND_AGAIN(
			"That limit is fixed. Record with plain perf record -g, after sysctl "
			"kernel.perf_event_max_stack=1024, and read it with --max-stack 1024.");
	case PV_CAUSE_DUMP_TOO_SMALL:
		return dump_remedy(run, stacks, cut);
	default:
		return use_frame_pointers(
			run, cut,
			"A larger dump does not help: the kernel stops at a page of the stack that "
			"was never touched, as in a large buffer.");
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

	if (stacks->count)
		pv_examined(run);
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		const struct pv_tally cut = add_up(stacks, limits[i].cause);
		const enum pv_severity severity = cut_stacks_severity(run, cut.count);

		if (severity)
			report(FINDING(run, limits[i].id, .severity = severity, .tally = &cut,
				       .total = stacks->count,
				       .remedy = remedy_for(run, stacks, limits[i].cause, &cut)),
			       "<stack|stacks> {ends|end} short of main, %s", limits[i].where);
	}
	if (reaches(run, pv_percent(stacks->deep_deferred, stacks->count), "min_percent"))
		report(FINDING(run, "max-stack", .severity = PV_NOTE,
			       .tally = PV_COUNT(stacks->deep_deferred), .total = stacks->count,
			       .remedy = stacks_first(run, BY_HAND(READ_DEEPER))),
		       "<stack|stacks> {is|are} whole, but deeper than the 127 frames that perf "
		       "shows by default");
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of user stacks from which there is a finding. With --for flamegraph, cut "
	  "stacks are a warning from this share. Rare deep recursion stays below it." },
	{ "warning_percent", PV_OPTION_PERCENT, "25",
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
	.start = pv_run_per_workload,
	.finish = finish,
};
