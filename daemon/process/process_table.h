/* Who ran: each process with its program, parent and mount namespace over time, and the cgroups. */
#ifndef PERFVET_PROCESS_PROCESS_TABLE_H
#define PERFVET_PROCESS_PROCESS_TABLE_H

#include "process/space.h"

/* A process from its fork or exec until its next exec. */
struct process {
	uint32_t pid;
	uint32_t index; /* in the table's list */
	uint64_t start_time;
	const struct process *parent; /* that it is a fork of; NULL after an exec */
	const struct process *before_exec;
	struct space *space; /* NULL if no record describes its memory, as for a kernel thread */
	const struct pv_mapping *program; /* NULL if it mapped no file */
	const char *name; /* the latest that its main thread took, or NULL */
	uint64_t mount_namespace; /* its inode; 0 without perf record --namespaces */
};

struct process_table {
	GPtrArray *list; /* struct process; each comes after its parent */
	GHashTable *by_pid; /* each a GPtrArray, oldest first */
	size_t described_pids; /* that have a space */
	/* Paths by id. The kernel writes no record when a task moves, so each sample has the id. */
	GHashTable *cgroups;
};

void process_table_init(struct process_table *table);
void process_table_done(struct process_table *table);

/* These three are called in time order. */
void process_table_fork(struct process_table *table, uint32_t pid, uint32_t parent_pid,
			uint64_t time);
void process_table_exec(struct process_table *table, uint32_t pid, uint64_t time);
void process_table_map(struct process_table *table, const struct pv_mapping *mapping);

/* After those, for giving it a name or a namespace. Adds a process if the pid has none. */
struct process *process_table_at(struct process_table *table, uint32_t pid, uint64_t time);

/* Once, before any look-up. From then on, look-ups may come from any thread. */
void process_table_seal(struct process_table *table);

/* A process, and the times at which its pid stands for it. The end is exclusive. */
struct process_span {
	struct process *process; /* NULL if no record describes the pid */
	uint64_t from_time;
	uint64_t until_time;
};

/* Before the first process that had the pid, that one is the best guess. */
struct process_span process_table_find(const struct process_table *table, uint32_t pid,
				       uint64_t time);

/* PV_UNKNOWN_ID unless exactly one pid has a space. */
uint32_t process_table_sole_pid(const struct process_table *table);

/* NULL if no record gave the id a path. */
const char *process_table_cgroup(const struct process_table *table, uint64_t id);

#endif
