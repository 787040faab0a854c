#include "common/check.h"

struct state {
	struct pv_tally odd;
	struct pv_tally mirrored;
	struct pv_tally swapped;
	int64_t lead_of_mirrored; /* in likelihood */
};

static void vote(struct pv_run *run, struct pv_tally *tally, const struct pv_sample *sample,
		 const struct pv_branch *branch)
{
	struct pv_location *example = pv_tally_sample(run, tally, sample, branch->from);

	if (example)
		example->detail = pv_text(run, "its flags read as %#" PRIx64, branch->flags);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const bool big_endian = pv_recording(run)->big_endian;
	struct state *seen = state;

	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct pv_branch *branch = &sample->branches[i];

		if (!(branch->flags & PV_BRANCH_RESERVED))
			continue;

		const uint64_t mirrored =
			pv_branch_flags_reordered(branch->flags, PV_FLAGS_MIRRORED, big_endian);
		const uint64_t swapped =
			pv_branch_flags_reordered(branch->flags, PV_FLAGS_BYTE_SWAPPED, big_endian);

		vote(run, &seen->odd, sample, branch);
		seen->lead_of_mirrored += (int64_t)pv_branch_flags_likelihood(mirrored) -
					  pv_branch_flags_likelihood(swapped);
		if (pv_branch_flags_valid(mirrored))
			vote(run, &seen->mirrored, sample, branch);
		if (pv_branch_flags_valid(swapped))
			vote(run, &seen->swapped, sample, branch);
	}
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t total = pv_recording(run)->totals.flagged_entries;
	const struct state *seen = state;
	const bool mirrored = seen->mirrored.count == seen->swapped.count
				      ? seen->lead_of_mirrored >= 0
				      : seen->mirrored.count > seen->swapped.count;
	const struct pv_tally *votes = mirrored ? &seen->mirrored : &seen->swapped;

	if (total)
		pv_examined(run);
	if (votes->count && reaches(run, (double)votes->count, "min_count") &&
	    reaches(run, pv_percent(votes->count, total), "error_percent"))
		report(FINDING(run, mirrored ? "mirrored" : "byte-swapped", .tally = votes,
			       .total = total),
		       "<branch flag word|branch flag words> {is|are} valid only %s",
		       mirrored ? "with their fields in the opposite order"
				: "with their bytes swapped");
	else
		report(FINDING(run, "unknown-bits", .severity = PV_NOTE, .tally = &seen->odd,
			       .total = total,
			       .remedy.text = "A newer kernel may use these bits. If it does not, "
					      "go back to the original recording."),
		       "<branch flag word|branch flag words> {has|have} reserved bits set");
}

static const struct pv_option options[] = {
	{ "error_percent", PV_OPTION_PERCENT, "90",
	  "The share of non-zero flag words that must be valid only in the other layout. A few can "
	  "be valid in both." },
	{ "min_count", PV_OPTION_COUNT, "32",
	  "The number of such words that it takes. The default is one full stack of the deepest "
	  "common kind." },
	{ 0 },
};

const struct pv_check pv_check_branch_flags_endian = {
	.size = sizeof(struct pv_check),
	.id = "branch-flags-endian",
	.message_id = "1156dd7875dc49b98860adeabb3b5240",
	.severity = PV_ERROR,
	.summary = "branch flags in the other byte order's bit layout",
	.explanation =
		"Compilers lay out bit-fields from opposite ends on big-endian and little-endian "
		"machines. A tool that converts a recording only by swapping bytes therefore "
		"leaves the flags of every branch wrong. perf then shows no prediction, cycles or "
		"type, and does not warn. The addresses are still good.\n\n"
		"The check counts the flag words that are invalid as stored but valid when "
		"mirrored or byte-swapped. A correct big-endian file is clean. A word that is all "
		"0 is no evidence, and unknown high bits are allowed because a newer kernel may "
		"have set them.",
	.remedy = "Go back to the original recording, or run perfvet repair, which puts the flags "
		  "right.",
	.options = options,
	.sample_traits = PV_HAS_RESERVED_FLAGS,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
