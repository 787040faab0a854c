/*
 * Weighs what branch records say for and against each instruction. One odd record proves nothing,
 * so an instruction is wrong only if separate events contradict it and none agrees with it.
 */
#ifndef PERFVET_BRANCHES_SITES_H
#define PERFVET_BRANCHES_SITES_H

#include <perfvet/sample.h>
#include <perfvet/spe.h>
#include <perfvet/trace.h>

#include "branches/code_marks.h"
#include "process/code.h"

enum mismatch_kind {
	MISMATCH_NO_BRANCH, /* a branch left from it, and it is none */
	MISMATCH_OTHER_TARGET,
	MISMATCH_PASSED, /* straight-line code ran through it, and it always branches */
	/* Only Arm SPE says enough of an instruction for these. */
	MISMATCH_OTHER_BRANCH, /* it is a branch of another kind */
	MISMATCH_OTHER_CLASS, /* it is a branch, and what ran was none */
	MISMATCH_NO_MEMORY, /* a load or a store ran, and it touches no memory */
};

struct mismatch {
	enum mismatch_kind kind;
	uint64_t address;
	struct instruction instruction;
	const struct pv_sample *sample;
	size_t position;
	const struct code_window *window;
	uint64_t time;
};

struct sites {
	const struct processes *processes;
	struct image_sites *by_image; /* by its index */
	uint64_t kinds_taken; /* the sorts of unconditional branch that the producer records */
	size_t mismatched_count;
	uint64_t damaged_records; /* that were dropped; set it before concluding */
};

void sites_init(struct sites *sites, const struct processes *processes);
void sites_done(struct sites *sites);

/* These two go in the order of the recording. The second is for a sampled one that is no branch. */
void sites_add_mismatch(struct sites *sites, const struct mismatch *mismatch);
void sites_confirm_instruction(struct sites *sites, const struct code_window *window,
			       uint64_t address);

/* These may be called in any order, from any thread. */
void sites_confirm_branch(struct sites *sites, const struct code_window *window, uint64_t address,
			  const struct instruction *instruction);
/* `end` is exclusive. */
void sites_confirm_range(struct sites *sites, const struct code_window *window, uint64_t start,
			 uint64_t end);

/* For confirming many blocks of an image: set its marks, and mark `kinds_taken`. */
struct code_marks *sites_marks(struct sites *sites, const struct image *image);

/* Of an unconditional branch. */
static inline unsigned sites_kind_bit(bool call, bool indirect)
{
	return 1U << (call + 2 * indirect);
}

/* False if there is nothing to tell about the image. `ret` points to `ret_tally`. */
bool sites_conclude(struct sites *sites, const struct image *image, struct pv_tally *ret_tally,
		    struct pv_contradiction *ret);

#endif
