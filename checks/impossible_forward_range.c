#include <perfvet/check.h>
#include <perfvet/origin.h>

struct state {
	struct pv_tally ranges;
	bool decoded;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	for (size_t i = 0; i < sample->branch_count; i++) {
		struct pv_location *example;

		if (sample->joins[i].kind != PV_JOIN_TOO_FAR)
			continue;
		seen->decoded |= sample->event->decoded;
		example = pv_tally_sample(run, &seen->ranges, sample, sample->joins[i].start);
		if (example)
			example->detail = pv_text(run, "the next branch leaves from %#" PRIx64,
						  sample->branches[i].from);
	}
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t joins = pv_recording(run)->totals.joins;
	const struct state *seen = state;
	const bool many =
		(double)seen->ranges.count >= pv_option_number(run, "min_count") &&
		pv_percent(seen->ranges.count, joins) >= pv_option_number(run, "warning_percent");

	if (joins)
		pv_examined(run);
	pv_report(run,
		  PV_FINDING(.cause = "too-far", .severity = many ? PV_WARNING : PV_NOTE,
			     .tally = &seen->ranges, .total = joins,
			     .remedy = seen->decoded ? pv_decode_again_remedy(pv_recording(run))
						     : NULL),
		  "%s between branches %s over 1 MiB long or in two images",
		  pv_ratio(run, seen->ranges.count, joins, "range", "ranges"),
		  pv_plural(seen->ranges.count, "is", "are"));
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
	.explanation = "To get from one branch to the next, the code would have to run straight on "
		       "for more than 1 MiB (AutoFDO's limit), or from one file into another. The "
		       "causes are the same as for backwards-address, except that the false jump "
		       "happens to go forward. The same pairs of entries are left out. A range "
		       "that runs over an unconditional branch is reported by wrong-image instead.",
	.remedy = "The processor logged these, and a few do no harm. If they are common, record on "
		  "another model, and report them with the CPU model and kernel version.",
	.options = options,
	.sample_traits = PV_HAS_BROKEN_JOIN,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
