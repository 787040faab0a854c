/* Searches for single changes to the code that make failing stretches agree with it. */
#ifndef PERFVET_CORESIGHT_GUESSES_H
#define PERFVET_CORESIGHT_GUESSES_H

#include "coresight/evidence.h"
#include "coresight/replay.h"

struct search {
	const struct evidence *evidence;
	const GPtrArray *failures;
	bool *explained; /* by failure */
	bool *tried; /* by failure: guesses have been drawn from it */
	GHashTable *routes_by_blocks;
	uint64_t steps;
	uint64_t max_steps;
};

struct search *search_new(const struct evidence *evidence, const GPtrArray *failures,
			  uint64_t max_steps);
void search_free(struct search *search);
DEFINE_AUTO(search)

/* The best guess for the commonest failure that is left, and how many failures it explains. */
bool search_next(struct search *search, struct guess *ret_guess, const struct failure **ret_failure,
		 uint64_t *ret_count);

#endif
