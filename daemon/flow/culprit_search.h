/* Searches for single changes to the code that make failing stretches agree with it. */
#ifndef PERFVET_FLOW_CULPRIT_SEARCH_H
#define PERFVET_FLOW_CULPRIT_SEARCH_H

#include "flow/evidence.h"
#include "flow/replay.h"

struct culprit_search {
	const struct flow_evidence *evidence;
	const GPtrArray *failures;
	bool *explained; /* by failure */
	bool *tried; /* by failure: guesses have been drawn from it */
	GHashTable *routes_by_blocks;
	uint64_t steps;
	uint64_t max_steps;
};

struct culprit_search *culprit_search_new(const struct flow_evidence *evidence,
					  const GPtrArray *failures, uint64_t max_steps);
void culprit_search_free(struct culprit_search *search);
DEFINE_AUTO(culprit_search)

/* The best guess for the commonest failure that is left, and how many failures it explains. */
bool culprit_search_next(struct culprit_search *search, struct guess *ret_guess,
			 const struct failed_stretch **ret_failure, uint64_t *ret_count);

#endif
