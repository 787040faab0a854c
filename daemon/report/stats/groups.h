/* The statuses, shares and failure rates for each value of one attribute. */
#ifndef PERFVET_REPORT_STATS_GROUPS_H
#define PERFVET_REPORT_STATS_GROUPS_H

#include "report/stats/tree.h"

/* Adds "by", "group_count" and the `most` worst "groups". The report already has its "checks". */
void groups_describe(const struct fleet *fleet, const char *by, size_t most, json_object *report);

#endif
