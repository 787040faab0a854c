/* The verdicts and the failure rates for each value of one attribute. */
#ifndef PERFVET_REPORT_STATS_GROUPS_H
#define PERFVET_REPORT_STATS_GROUPS_H

#include "report/stats/tree.h"

/* Whether `by` is built in, or is a label of some recording. If not, sets an error. */
bool groups_possible(const struct fleet *fleet, const char *by, char **ret_error);

/* Adds "by", "group_count" and the `most` worst "groups". The report already has its "checks". */
void groups_describe(const struct fleet *fleet, const char *by, size_t most, json_object *report);

#endif
