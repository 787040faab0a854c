/*
 * Weighs what branch records say for and against each instruction. One odd record proves nothing,
 * so an instruction is wrong only if separate events contradict it and none bears it out.
 */
#ifndef PERFVET_BRANCHES_SITES_H
#define PERFVET_BRANCHES_SITES_H

#include <perfvet/sample.h>
#include <perfvet/trace.h>

#include "process/code.h"

enum charge {
	CHARGE_NO_BRANCH, /* a branch left from it, and it is none */
	CHARGE_OTHER_TARGET,
	CHARGE_PASSED, /* straight-line code ran through it, and it always branches */
};

struct accusation {
	enum charge charge;
	uint64_t address;
	struct instruction instruction;
	const struct pv_sample *sample;
	size_t position;
	const struct code_window *window;
	uint64_t time;
};

struct sites {
	const struct processes *processes;
	GHashTable *by_image;
	unsigned kinds_taken; /* the sorts of unconditional branch that the producer records */
	size_t accused_count;
};

void sites_init(struct sites *sites, const struct processes *processes);
void sites_done(struct sites *sites);

void sites_accuse(struct sites *sites, const struct accusation *accusation);
void sites_confirm_branch(struct sites *sites, const struct code_window *window, uint64_t address,
			  const struct instruction *instruction);
/* `end` is exclusive. */
void sites_confirm_range(struct sites *sites, const struct code_window *window, uint64_t start,
			 uint64_t end);

/* False if there is nothing to tell about the image. `ret` points to `ret_tally`. */
bool sites_conclude(struct sites *sites, const struct image *image, struct pv_tally *ret_tally,
		    struct pv_contradiction *ret);

#endif
