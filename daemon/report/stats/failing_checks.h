/* The checks that failed or made notes: how often, since when, why, and on which recordings. */
#ifndef PERFVET_REPORT_STATS_FAILING_CHECKS_H
#define PERFVET_REPORT_STATS_FAILING_CHECKS_H

#include "report/stats/timeline.h"

/* Adds "checks" and "notes", each with the most frequent first. */
void failing_checks_describe(const struct fleet *fleet, const struct timeline *timeline,
			     json_object *report);

#endif
