/* Divides a recording's samples into workloads. docs/workloads.md has the rules. */
#ifndef PERFVET_ENGINE_WORKLOADS_H
#define PERFVET_ENGINE_WORKLOADS_H

#include "engine/owners.h"
#include "engine/scope.h"

struct workload {
	struct scope scope;
	size_t index; /* in the list, until that is sorted */
	const char *name; /* NULL if it is the whole of a recording that cannot be divided */
	const struct owner *owner; /* that it is named after, or NULL */
	bool notes_only; /* its samples are too few to be worth a warning */
};

/* The list starts with two that are not judged, so that every sample is counted somewhere. */
enum {
	WORKLOAD_IDLE,
	WORKLOAD_UNSELECTED, /* by --workload */
	WORKLOAD_FIRST_JUDGED,
};

struct workloads {
	struct owners owners;
	GPtrArray *list; /* struct workload */
	bool several; /* those that are not selected count too, so that no finding's id changes */
};

struct examination;

/* After the first pass. Errors leave their reason in the recording's `problems`. */
int workloads_init(struct workloads *workloads, const struct examination *examination);
void workloads_done(struct workloads *workloads);

/* Puts the busiest first, once all samples are counted. */
void workloads_sort(struct workloads *workloads);

static inline struct workload *workloads_at(const struct workloads *workloads, size_t index)
{
	return workloads->list->pdata[index];
}

static inline uint64_t workloads_samples_at(const struct workloads *workloads, size_t index)
{
	return counts_samples(&workloads_at(workloads, index)->scope.counts);
}

#endif
