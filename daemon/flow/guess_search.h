/* Searches for single changes to the code that make failing stretches agree with it. */
#ifndef PERFVET_FLOW_GUESS_SEARCH_H
#define PERFVET_FLOW_GUESS_SEARCH_H

#include "flow/evidence.h"
#include "flow/replay.h"

struct guess_search {
	const struct flow_evidence *evidence;
	const GPtrArray *failures;
	double *scores; /* by failure: that of the guess that explains it, or else 0 */
	bool *tried; /* by failure: guesses have been drawn from it */
	GHashTable *routes_by_blocks;
	uint64_t steps;
	uint64_t max_steps;
};

struct guess_search *guess_search_new(const struct flow_evidence *evidence,
				      const GPtrArray *failures, uint64_t max_steps);
void guess_search_free(struct guess_search *search);
DEFINE_AUTO(guess_search)

struct explanation {
	const struct failed_stretch *failure; /* one of those that it accounts for */
	uint64_t count; /* of contradictions that it accounts for */
	double score; /* 0 if there is no guess */
	struct guess guess;
};

/* Finds the best guess for the commonest failure that is left. */
bool guess_search_next(struct guess_search *search, struct explanation *ret);

/*
 * After a contradiction, the walk is lost until the trace states an address. The guess finds the
 * way at once. Returns whether the file then contradicts the same stretch again and again.
 */
bool guess_search_recurs(struct guess_search *search, const struct explanation *explanation);

#endif
