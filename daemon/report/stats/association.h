/*
 * Tests each facet (a kernel, a label's value, an image...) for association with failing a check.
 *
 * Recordings of one host are not independent, so hosts are what is counted. Each has a score for
 * its recordings with the facet and one for those without: the chance of a failure among a few of
 * them picked at random. If the facet makes no difference, that has the same mean on both sides,
 * however unequal the hosts are in health and in how much they record. Fisher's exact test then
 * takes the sums of the scores as counts of failing hosts. That errs on the safe side, since a
 * score between 0 and 1 varies less than one that is either. Picking one recording shows a defect
 * that is common, and picking many shows one that is rare, so several sizes are tried.
 *
 * With only a few hosts, that test can never be significant. In that case, recordings are also
 * compared with others of the same host.
 */
#ifndef PERFVET_REPORT_STATS_ASSOCIATION_H
#define PERFVET_REPORT_STATS_ASSOCIATION_H

#include <stdbool.h>

#include "report/read/pairs.h"
#include "report/stats/fisher.h"

#define SELECTION_MOST 5

/* Recordings that have the same host and facets. Those of one host are next to each other. */
struct cohort {
	const char *host;
	const struct list *facets;
	struct rate rate;
};

struct selection {
	size_t count;
	uint32_t facets[SELECTION_MOST];
};

struct association {
	uint32_t facet;
	double log_p; /* corrected for all the tests that were made */
	double draws; /* the number of recordings per host in the most significant test */
};

/* Borrows its input, and counts the facets to choose from. `check_count` checks are tested. */
struct association_test *association_test_new(const GArray *cohorts, const struct pairs *facets,
					      size_t check_count, size_t *ret_candidates);
void association_test_free(struct association_test *test);
DEFINE_AUTO(association_test)

/* Returns a struct association for each significant facet, the most significant first. Recordings
 * that have a facet of `left_out` are ignored. */
GArray *association_test_run(struct association_test *test, const struct selection *left_out);

/* Bit i is set if the cohort has the selection's facet i. */
unsigned selection_mask(const struct selection *selection, const struct cohort *cohort);

/* The index after the last cohort of the host whose cohorts start at `start`. */
size_t cohorts_host_end(const GArray *cohorts, size_t start);

/* The rate of that host's cohorts that have a selected facet, or none. Moves `index` on. */
struct rate cohorts_next_host(const GArray *cohorts, size_t *index,
			      const struct selection *selection, bool inside);

static inline const struct cohort *cohort_at(const GArray *cohorts, size_t index)
{
	return &g_array_index(cohorts, struct cohort, index);
}

#endif
