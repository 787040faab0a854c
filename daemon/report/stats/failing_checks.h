/* The checks that failed: how often, since when, why, and on which recordings. */
#ifndef PERFVET_REPORT_STATS_FAILING_CHECKS_H
#define PERFVET_REPORT_STATS_FAILING_CHECKS_H

#include "report/stats/timeline.h"

/* Adds "checks", the most often failed first. */
void failing_checks_describe(const struct fleet *fleet, const struct timeline *timeline,
			     json_object *report);

#endif
