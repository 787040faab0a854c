/* Each workload's status, from those of its own findings and skips that the policy leaves. */
#ifndef PERFVET_VERDICT_WORKLOAD_STATUSES_H
#define PERFVET_VERDICT_WORKLOAD_STATUSES_H

#include "verdict/verdict.h"

/* The names are borrowed. */
struct workload_statuses {
	GHashTable *worst; /* enum pv_severity, by name */
	GHashTable *skipped; /* a JSON array of check ids, by name */
};

void workload_statuses_init(struct workload_statuses *statuses);
void workload_statuses_done(struct workload_statuses *statuses);

/* `workload` is NULL for a finding about the file. */
void workload_statuses_add_finding(struct workload_statuses *statuses, const char *workload,
				   enum pv_severity severity);
void workload_statuses_add_skip(struct workload_statuses *statuses, const char *workload,
				const char *check);

/* Gives each workload of a summary its "status" and "skipped". */
void workload_statuses_encode(const struct workload_statuses *statuses, const struct result *result,
			      json_object *summary);

#endif
