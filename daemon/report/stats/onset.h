/* When a drop began, how far it went, and what arrived with it. */
#ifndef PERFVET_REPORT_STATS_ONSET_H
#define PERFVET_REPORT_STATS_ONSET_H

#include "report/stats/slices.h"

struct onset {
	uint64_t usec; /* of the first recording of the drop */
	struct mean before;
	struct mean after; /* once the share has stopped falling */
	uint64_t hosts; /* that have recorded since it began */
	const struct pair *since; /* a new facet, such as a release, that has the loss; or NULL */
};

/* False if the members' share does not fall. */
bool onset_find(const struct slices *slices, const GArray *members, struct onset *ret);

#endif
