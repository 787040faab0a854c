/*
 * Finds the hosts that fail a check far more often than the others. This is the answer when one
 * machine is at fault, or when too few share a facet for the association test to be significant.
 */
#ifndef PERFVET_REPORT_STATS_OUTLIERS_H
#define PERFVET_REPORT_STATS_OUTLIERS_H

#include "report/stats/culprit.h"

struct outliers {
	GPtrArray *hosts; /* pooled names, sorted */
	struct side side;
	GArray *alike; /* uint32_t facets that these hosts have and the others lack */
};

/* Looks only at the recordings that have none of `left_out`. */
struct outliers *outliers_find(const GArray *cohorts, const struct pairs *facets,
			       const struct selection *left_out, size_t check_count);
void outliers_free(struct outliers *outliers);
DEFINE_AUTO(outliers)

#endif
