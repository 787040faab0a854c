/*
 * The shares of stacks that are rooted and of samples that are named: over time, and their drops.
 */
#ifndef PERFVET_REPORT_STATS_QUALITY_H
#define PERFVET_REPORT_STATS_QUALITY_H

#include "report/stats/changepoint.h"

/* Its key in a summary, which is also its key in the report. */
const char *share_key(enum share share);

/* The share's object in the "quality" of the report or a group; NULL if no recording has it. */
json_object *quality_in(json_object *parent, enum share share);

/* Sets "recordings", and "percent" unless there are none. */
void quality_put_mean(json_object *object, struct mean mean);

/* Adds "quality", with an object for each share that any recording has. */
void quality_describe(const struct fleet *fleet, const struct timeline *timeline,
		      json_object *report);

#endif
