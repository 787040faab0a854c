/* The sections of a report, one file each. Each adds its keys to the report's object. */
#ifndef PERFVET_REPORT_STATS_SECTIONS_H
#define PERFVET_REPORT_STATS_SECTIONS_H

#include "report/stats/timeline.h"

/* The hosts that have stopped sending. A `limit_usec` of 0 is derived from each one's usual gap. */
void silence_describe(const struct fleet *fleet, uint64_t as_of_usec, uint64_t limit_usec,
		      json_object *report);

/* The shares of stacks that are rooted and of samples that are named, and their drops. */
void quality_describe(const struct fleet *fleet, const struct timeline *timeline,
		      json_object *report);

/* The checks that failed or made notes: how often, since when, why, and on which recordings. */
void failing_checks_describe(const struct fleet *fleet, const struct timeline *timeline,
			     json_object *report);

/* How much could not be checked, and why. */
void unchecked_describe(const struct fleet *fleet, json_object *report);

/* The `most` busiest builds that were not found, and how well the most recorded are profiled. */
void builds_describe_missing(const struct fleet *fleet, size_t most, json_object *report);
void builds_describe_densities(const struct fleet *fleet, size_t most, json_object *report);

/* The figures of the `most` worst values of an attribute. The report already has its "checks". */
void groups_describe(struct fleet *fleet, const char *by, size_t most, json_object *report);

#endif
