/* Holds branch records against the code that they are said to have run in. */
#ifndef PERFVET_BRANCHES_COMPARISON_H
#define PERFVET_BRANCHES_COMPARISON_H

#include "branches/sites.h"
#include "isa/straight.h"

/* A longer range that passes a jump is far more likely a hole in the stack than a wrong image. */
#define LONGEST_COMPARED_RANGE_BYTES 4096

/* One branch, and the straight-line code before it. */
struct executed_block {
	const struct pv_sample *sample;
	uint64_t time; /* on the time line of mappings */
	size_t position; /* in the sample's stack */
	const struct address_range *source; /* which has code */
	const struct address_range *target;
};

/* A mismatch that waits for its turn, since its window does not outlive the walk. */
struct kept_mismatch {
	struct mismatch mismatch;
	struct code_window window;
};

struct comparison {
	struct sites *sites;
	GArray *mismatches; /* struct kept_mismatch; if NULL, they go to the sites at once */
	bool fuses_branches;
};

void comparison_init(struct comparison *comparison, struct sites *sites);

/* Whether branch records can be compared with the range's code. They do not say Arm or Thumb. */
static inline bool comparison_applies(const struct address_range *range)
{
	return range->has_code && range->window.image->file->isa != ISA_UNKNOWN &&
	       range->window.image->file->isa != ISA_A32;
}

/* Returns whether every block of the same source and shape will agree too. */
bool comparison_judge(struct comparison *comparison, const struct executed_block *block);

/*
 * The same for the common case alone: fixed code, a block that lies in the window, and agreement.
 * If it returns false, it has done nothing.
 */
static inline bool comparison_agrees_at_once(struct comparison *comparison,
					     const struct code_window *window,
					     struct code_marks *marks, uint64_t start,
					     const struct pv_branch *branch)
{
	const uint64_t into_window = start - window->start;
	const uint64_t length = branch->from - start;

	if (length > LONGEST_COMPARED_RANGE_BYTES)
		return false;

	const struct branch_match end = straight_block_end(
		window->image->file->isa, window->bytes + into_window, window->size - into_window,
		length, (int64_t)(branch->to - branch->from));

	if (!end.agrees)
		return false;

	const uint64_t offset = code_window_file_offset(window, start);

	code_marks_pass(marks, offset, offset + length);
	code_marks_take(marks, offset + length);
	sites_note_kind(comparison->sites,
			end.conditional ? 0 : sites_kind_bit(end.call, end.indirect));
	return true;
}

#endif
