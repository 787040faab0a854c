#include "common/check.h"

struct state {
	struct pv_tally ranges;
	bool decoded;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (tally_joins(run, &seen->ranges, sample, PV_JOIN_TOO_FAR))
		seen->decoded |= sample->event->decoded;
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t joins = pv_recording(run)->totals.joins;
	const struct state *seen = state;

	if (joins)
		pv_examined(run);
	report(FINDING(run, "too-far",
		       .severity = warning_if(are_many(run, seen->ranges.count, joins)),
		       .tally = &seen->ranges, .total = joins,
		       .remedy.text = seen->decoded ? decode_again_remedy(run) : NULL),
	       "<range|ranges> between branches {is|are} over 1 MiB long or in two images");
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "1",
	  "The share of ranges from which it is a warning, as for backwards-address." },
	{ "min_count", PV_OPTION_COUNT, "10",
	  "If there are fewer such ranges than this, it is a note whatever their share." },
	{ 0 },
};

const struct pv_check pv_check_impossible_forward_range = {
	.size = sizeof(struct pv_check),
	.id = "impossible-forward-range",
	.message_id = "d740452a24774aba97f5cdcb45c89b74",
	.severity = PV_WARNING,
	.summary = "straight-line code that is too long, or runs into another image",
	.explanation =
		"To get from one branch to the next, the code would have to run straight on for "
		"more than 1 MiB (AutoFDO's limit), or from one file into another. The causes are "
		"the same as for backwards-address, except that the false jump happens to go "
		"forward. The same pairs of entries are left out. A range that runs over an "
		"unconditional branch is reported by wrong-image instead.",
	.remedy = "The processor logged these, and a few do no harm. If they are common, record on "
		  "another model, and report them with the CPU model and kernel version.",
	.options = options,
	.sample_traits = PV_HAS_BROKEN_JOIN,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
