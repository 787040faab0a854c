/* Builds and walks the JSON tree of a report. */
#ifndef PERFVET_REPORT_STATS_TREE_H
#define PERFVET_REPORT_STATS_TREE_H

#include "report/read/fleet.h"
#include "report/stats/fisher.h"
#include "verdict/encode.h"
#include "verdict/entry.h"

/* Sets "failed" and "examined". */
void tree_put_rate(json_object *object, struct rate rate);

/* Adds "statuses" to the parent, and a count for the name of each verdict to `verdicts`. */
void tree_put_statuses(json_object *parent, json_object *verdicts,
		       const uint64_t counts[STATUS_COUNT]);

/* Sets "recordings", and "percent" unless there are none. */
void tree_put_mean(json_object *object, struct mean mean);

/* Sets "attribute" and "value". */
void tree_put_facet(json_object *object, const struct pair *facet);

/* Sets a number with two decimals. */
void tree_put_hundredths(json_object *object, const char *key, uint64_t hundredths);

/* What is absent reads as NULL, or as 0. */
json_object *tree_get(json_object *parent, const char *key);
size_t tree_length(json_object *parent, const char *key);
json_object *tree_at(json_object *parent, const char *key, size_t index);
struct rate tree_rate(json_object *object);
uint64_t tree_hundredths(json_object *object, const char *key);

/* A share's key, and its object in the "quality" of the report or a group; NULL if none has it. */
const char *share_key(enum share share);
json_object *tree_quality(json_object *parent, enum share share);

/* Whether any recording of the report has several workloads. */
static inline bool tree_has_workloads(json_object *report)
{
	return entry_count(report, "profiles") > entry_count(report, "recordings");
}

/* A count from the "statuses" of the report, a step or a group. */
uint64_t tree_status(json_object *parent, int status);

#endif
