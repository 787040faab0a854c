/* Compares branch records with the code that they are said to have run in. */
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

/* What lies in code that is said to have run straight through. */
struct range_scan {
	bool conclusive; /* it was decoded to its end, and nothing in it excuses a jump */
	bool fixed; /* what was decoded never changes */
	struct instruction jump; /* one that always leaves; its size is 0 if there is none */
	uint64_t jump_address;
};

struct range_scan comparison_scan_range(const struct code_window *window, struct time_span span,
					uint64_t start, uint64_t end);

/* Returns whether every block of the same source and shape will agree too. */
bool comparison_judge(struct comparison *comparison, const struct executed_block *block);

/*
 * The common case is quicker: a block that lies in one window of fixed code, and agrees with it.
 * This describes it for straight_blocks_match(), or returns false if it is too odd for that.
 */
static inline bool comparison_describe(const struct code_window *window, uint64_t start,
				       const struct pv_branch *branch, struct straight_block *ret)
{
	const uint64_t into_window = branch->from - window->start;

	if (branch->from - start > LONGEST_COMPARED_RANGE_BYTES ||
	    window->size - into_window < INSTRUCTION_MAX_BYTES)
		return false;

	ret->start = window->bytes + (start - window->start);
	ret->branch = window->bytes + into_window;
	ret->distance = (int64_t)(branch->to - branch->from);
	return true;
}

/* Takes a block that has agreed as evidence, as comparison_judge() would have. */
static inline __attribute__((always_inline)) void
comparison_confirm(struct comparison *comparison, const struct image *image,
		   struct code_marks *marks, const struct straight_block *block)
{
	code_marks_add_block(marks, (uint64_t)(block->start - image->file->bytes),
			     (uint64_t)(block->branch - image->file->bytes));
	mark_bits(&comparison->sites->kinds_taken,
		  !block->end.conditional * sites_kind_bit(block->end.call, block->end.indirect));
}

#endif
