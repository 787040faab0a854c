/* How well each build has been profiled by all of its recordings together. */
#ifndef PERFVET_REPORT_STATS_DENSITY_SUMS_H
#define PERFVET_REPORT_STATS_DENSITY_SUMS_H

#include "report/stats/tree.h"

/*
 * Adds "densities", with at most `most` of the builds that were recorded most, and "density_count".
 */
void density_sums_describe(const struct fleet *fleet, size_t most, json_object *report);

#endif
