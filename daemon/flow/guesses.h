/* The single changes to the code that might explain a contradiction. */
#ifndef PERFVET_FLOW_GUESSES_H
#define PERFVET_FLOW_GUESSES_H

#include "flow/evidence.h"
#include "flow/replay.h"

enum guess_round {
	GUESSES_LIKELY, /* what kernels, tracers and patching tools do */
	GUESSES_UNLIKELY, /* these are many, so they are made only if no likely one fits */
};

/* Calls `consider` with each guess for the instructions on the path of the stretch that failed. */
void guesses_make(const struct contradiction *found, enum guess_round round, uint64_t *steps,
		  void (*consider)(void *context, const struct guess *guess), void *context);

/* Points for how likely the change is before the trace is looked at. */
double guess_prior(const struct guess *guess);

#endif
