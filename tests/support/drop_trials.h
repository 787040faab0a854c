/* Simulates a week of random fleets, and holds the drops that are found to what is expected. */
#ifndef PERFVET_SUPPORT_DROP_TRIALS_H
#define PERFVET_SUPPORT_DROP_TRIALS_H

#include <stddef.h>

#include "builder/dice.h"

#define SERVICES 6
#define KERNELS 4
#define STEPS 56

/* What the model is told about a recording, and may change. Times run from 0 to 1. */
struct draw {
	struct dice *dice;
	uint64_t fleet; /* a seed, for what has to be the same in all of a fleet's recordings */
	double time;
	unsigned host;
	unsigned service;
	unsigned kernel;
	unsigned release;
	bool missing;
};

/* Returns the recording's share in percent. */
typedef double model(struct draw *draw);

struct drop_plan {
	const char *title;
	model *model;
	unsigned hosts;
	unsigned rounds;
	const char *expected; /* the drops, as in "service 0 since release 1; host 3 4" */
	double start; /* when the first of them should be said to begin, if there is one */
	double start_tolerance;
};

static inline double uniform(struct dice *dice)
{
	return dice_below(dice, 1000000) / 1e6;
}

/* Fails unless so many fleets of each plan get the right answer. $FLEETS asks for more fleets. */
void try_plans(const struct drop_plan *plans, size_t count, unsigned least_percent);

#endif
