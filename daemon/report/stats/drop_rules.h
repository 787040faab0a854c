/* Decides whether the share in one slice of the recordings has really dropped. */
#ifndef PERFVET_REPORT_STATS_DROP_RULES_H
#define PERFVET_REPORT_STATS_DROP_RULES_H

#include "report/stats/slices.h"

/*
 * Returns true, and where the share fell, if the fall is large enough to act on, is not chance, and
 * is not just a change in which recordings make up the slice. `series` is that of the members,
 * and `log_tests` is the logarithm of how many slices and steps the report tries.
 */
bool drop_is_real(const struct slices *slices, const GArray *members,
		  const struct mean_series *series, double log_tests, struct split *ret);

#endif
