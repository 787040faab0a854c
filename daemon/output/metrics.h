/* The daemon's figures, for the Prometheus node exporter's textfile collector. */
#ifndef PERFVET_OUTPUT_METRICS_H
#define PERFVET_OUTPUT_METRICS_H

#include <json.h>
#include <stdbool.h>

#include "base/cleanup.h"

/* Past this many, the workload that was seen longest ago loses its gauges. */
#define METRICS_MOST_WORKLOADS 200

enum metric {
	METRIC_RECORDINGS,
	METRIC_BY_STATUS,
	METRIC_INCOMPLETE,
	METRIC_FINDINGS,
	METRIC_STRAYS,
	METRIC_WORKER_CRASHES,
	METRIC_SORT_FAILURES,
	METRIC_SPOOL_UP,
	METRIC_LAST_RECORDING,
	METRIC_WAITING,
	METRIC_OLDEST_WAITING,
	METRIC_INCOMPLETE_RATIO,
	METRIC_UNSENT,
	METRIC_LAST_SCAN,
	METRIC_LEDGER_UP,
	METRIC_RELOAD_OK,
	METRIC_WORKLOAD_SEEN, /* the first of those by workload */
	METRIC_WORKLOAD_STATUS,
	METRIC_WORKLOAD_ROOTED,
	METRIC_WORKLOAD_NAMED,
	METRIC_COUNT,
};

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);
DEFINE_AUTO(metrics)

/* Starts the spool's counters at 0 if they are new, so that their first rise shows in a rate. */
void metrics_add_spool(struct metrics *metrics, const char *spool);
void metrics_remove_spool(struct metrics *metrics, const char *spool);

/* `spool` is NULL for a figure of the whole daemon. */
void metrics_set(struct metrics *metrics, enum metric metric, const char *spool, double value);
void metrics_increment(struct metrics *metrics, enum metric metric, const char *spool);

/* Counts one recording's findings and summary. */
void metrics_count_verdict(struct metrics *metrics, const char *spool, json_object *entries);

/*
 * Sets the gauges of a summary's workloads. Anyone may read the metrics, so those that are named by
 * a program's path are left out unless `with_programs`.
 */
void metrics_set_workloads(struct metrics *metrics, const char *spool, json_object *summary,
			   bool with_programs);

/* In the text exposition format. Free it. */
char *metrics_text(const struct metrics *metrics);

/* Replaces the file, readable by all, unless it already holds these figures. */
int metrics_write(struct metrics *metrics, const char *path);

#endif
