/*
 * Chooses, among the facets that go with failing a check, the fewest that explain it. A facet is
 * named only if it is still significant once the recordings of the others are left out, which
 * clears a facet that is only correlated with a culprit.
 */
#ifndef PERFVET_REPORT_STATS_CULPRIT_H
#define PERFVET_REPORT_STATS_CULPRIT_H

#include "report/stats/association.h"

#define CULPRIT_MOST_ALIKE 7

struct side {
	struct rate recordings;
	struct rate hosts; /* a host fails if any of its recordings on this side does */
};

struct culprit_facet {
	struct association association;
	struct side side;
	size_t alike_count;
	uint32_t alike[CULPRIT_MOST_ALIKE]; /* facets that would explain it about as well */
};

struct culprits {
	size_t candidates;
	struct selection selection; /* the facets of those named, in no order; it counts them */
	struct culprit_facet named[SELECTION_MOST]; /* the one with most failures first */
	struct side rest; /* the recordings that have none of them */
};

/* The arguments are those of association_test_new(). */
struct culprits culprits_choose(const GArray *cohorts, const struct pairs *facets,
				size_t check_count);

#endif
