/* The daemon's figures, for the Prometheus node exporter's textfile collector. */
#ifndef PERFVET_OUTPUT_METRICS_H
#define PERFVET_OUTPUT_METRICS_H

#include <json.h>

#include "base/cleanup.h"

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

/* In the text exposition format. Free it. */
char *metrics_text(const struct metrics *metrics);

/* Replaces the file, readable by all, unless it already holds these figures. */
int metrics_write(struct metrics *metrics, const char *path);

#endif
