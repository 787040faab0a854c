#include "repair/flag_order.h"

#include "engine/run.h"

extern const struct pv_check pv_check_branch_flags_endian;

void flag_vote_cast(struct flag_vote *vote, uint64_t flags, bool big_endian)
{
	vote->words += flags != 0;
	if (!(flags & PV_BRANCH_RESERVED))
		return;

	for (enum pv_flag_order order = PV_FLAGS_MIRRORED; order < FLAG_ORDERS; order++) {
		const uint64_t meant = pv_branch_flags_reordered(flags, order, big_endian);

		if (pv_branch_flags_valid(meant)) {
			vote->explained[order]++;
			vote->likelihood[order] += pv_branch_flags_likelihood(meant);
		}
	}
}

static bool has_majority(const struct flag_vote *vote, enum pv_flag_order order)
{
	const struct pv_run run = { .check = &pv_check_branch_flags_endian,
				    .options = vote->options };
	const uint64_t count = vote->explained[order];

	return count && (double)count >= pv_option_number(&run, "min_count") &&
	       pv_percent(count, vote->words) >= pv_option_number(&run, "error_percent");
}

bool flag_vote_finds_fault(const struct flag_vote *vote)
{
	return has_majority(vote, PV_FLAGS_MIRRORED) || has_majority(vote, PV_FLAGS_BYTE_SWAPPED);
}

enum pv_flag_order flag_vote_winner(const struct flag_vote *vote)
{
	const bool mirrored = has_majority(vote, PV_FLAGS_MIRRORED);
	const bool swapped = has_majority(vote, PV_FLAGS_BYTE_SWAPPED);
	const uint64_t *likelihood = vote->likelihood;

	if (mirrored &&
	    (!swapped || likelihood[PV_FLAGS_MIRRORED] > likelihood[PV_FLAGS_BYTE_SWAPPED]))
		return PV_FLAGS_MIRRORED;
	if (swapped &&
	    (!mirrored || likelihood[PV_FLAGS_BYTE_SWAPPED] > likelihood[PV_FLAGS_MIRRORED]))
		return PV_FLAGS_BYTE_SWAPPED;
	return PV_FLAGS_AS_STORED;
}
