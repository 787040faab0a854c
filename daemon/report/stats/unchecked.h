/* How much could not be checked, why, and which binaries would help. */
#ifndef PERFVET_REPORT_STATS_UNCHECKED_H
#define PERFVET_REPORT_STATS_UNCHECKED_H

#include "report/stats/tree.h"

/* Adds "unchecked". */
void unchecked_describe(const struct fleet *fleet, json_object *report);

/* Adds "missing_images", with at most `most` of the busiest, and "missing_image_count". */
void unchecked_describe_images(const struct fleet *fleet, size_t most, json_object *report);

#endif
