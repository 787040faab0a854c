/* Whose each sample is. An owner that is busy enough becomes a workload; see workloads.h. */
#ifndef PERFVET_ENGINE_OWNERS_H
#define PERFVET_ENGINE_OWNERS_H

#include "perfdata/sample.h"
#include "process/processes.h"

struct owner {
	char *name; /* NULL for the idle task, and for a process of which nothing is known */
	bool is_program; /* no cgroup names it */

	/* Known after owners_count(). */
	uint64_t samples;
	const char *cgroup; /* of its first sample, or NULL */

	struct workload *workload; /* that it is judged in */
};

struct owners {
	const struct processes *processes;
	GPtrArray *list; /* struct owner */
	GHashTable *by_name;
	GHashTable *by_cgroup; /* by id; only the cgroups that have a lasting name */
	GHashTable *containers; /* by cgroup id, for those in a container: a number above 0 */
	struct owner **by_program; /* by the index of a process; NULL if it has no program */
	uint64_t *latest_cgroups; /* by the same: the id in its last sample, after owners_count() */
	bool knows_containers; /* the recording has cgroups or namespaces */
	size_t program_count;
	struct owner *idle;
	struct owner *kernel;
	struct owner *unknown;
};

/* After the first pass. */
void owners_init(struct owners *owners, const struct processes *processes);
void owners_done(struct owners *owners);

/* Reads all samples. Errors leave their reason in the recording's `problems`. */
int owners_count(struct owners *owners);

/* From any thread. `process` is the one that had the sample's pid then, or NULL. */
static inline struct owner *owners_find(const struct owners *owners, const struct sample *sample,
					const struct process *process)
{
	const struct pv_sample *view = &sample->view;
	struct owner *owner = sample->cgroup_id
				      ? g_hash_table_lookup(owners->by_cgroup,
							    GSIZE_TO_POINTER(sample->cgroup_id))
				      : NULL;

	if (owner || (process && (owner = owners->by_program[process->index])))
		return owner;
	if (view->mode != PV_MODE_KERNEL || view->pid == PV_UNKNOWN_ID)
		return owners->unknown;
	return view->pid == 0 && view->tid == 0 ? owners->idle : owners->kernel;
}

/* For a record that has no cgroup of its own. */
struct owner *owners_of_process(const struct owners *owners, const struct process *process);

/* See pv_container_of(). */
uint64_t owners_container(const struct owners *owners, uint32_t pid, uint64_t time);

#endif
