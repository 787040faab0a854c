/* The checks that failed: how often, since when, why, and on which recordings. */
#ifndef PERFVET_REPORT_WORST_H
#define PERFVET_REPORT_WORST_H

#include "report/timeline.h"

/* Adds "checks", the most often failed first. */
void worst_describe(const struct fleet *fleet, const struct timeline *timeline,
		    json_object *report);

#endif
