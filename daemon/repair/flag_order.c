#include "repair/flag_order.h"

#define LEAST_WORDS 32
#define LEAST_PERCENT 90

uint64_t flags_reordered(uint64_t flags, enum flag_order order, bool big_endian)
{
	const uint64_t word = big_endian ? pv_branch_flags_to_big_endian(flags) : flags;
	const uint64_t swapped = __builtin_bswap64(word);

	if (order == FLAGS_MIRRORED)
		return big_endian ? word : pv_branch_flags_from_big_endian(word);
	if (order == FLAGS_BYTE_SWAPPED)
		return big_endian ? pv_branch_flags_from_big_endian(swapped) : swapped;
	return flags;
}

void flag_vote_cast(struct flag_vote *vote, uint64_t flags, bool big_endian)
{
	vote->words += flags != 0;
	if (pv_branch_flags_valid(flags))
		return;

	for (enum flag_order order = FLAGS_MIRRORED; order < FLAG_ORDERS; order++) {
		const uint64_t meant = flags_reordered(flags, order, big_endian);

		if (pv_branch_flags_valid(meant)) {
			vote->explained[order]++;
			vote->predicting[order] +=
				!!(meant & (PV_BRANCH_MISPREDICTED | PV_BRANCH_PREDICTED));
		}
	}
}

static bool has_majority(const struct flag_vote *vote, enum flag_order order)
{
	return vote->words >= LEAST_WORDS &&
	       pv_percent(vote->explained[order], vote->words) >= LEAST_PERCENT;
}

enum flag_order flag_vote_winner(const struct flag_vote *vote)
{
	const bool mirrored = has_majority(vote, FLAGS_MIRRORED);
	const bool swapped = has_majority(vote, FLAGS_BYTE_SWAPPED);
	const uint64_t *predicting = vote->predicting;

	/* Most words are valid both ways, but the wrong way turns the prediction into cycles. */
	if (mirrored && (!swapped || predicting[FLAGS_MIRRORED] > predicting[FLAGS_BYTE_SWAPPED]))
		return FLAGS_MIRRORED;
	if (swapped && (!mirrored || predicting[FLAGS_BYTE_SWAPPED] > predicting[FLAGS_MIRRORED]))
		return FLAGS_BYTE_SWAPPED;
	return FLAGS_AS_STORED;
}
