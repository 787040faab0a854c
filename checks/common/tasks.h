/* What the engine tells the built-in checks of threads and processes. */
#ifndef PERFVET_COMMON_TASKS_H
#define PERFVET_COMMON_TASKS_H

#include <perfvet/check.h>

/* A thread that began or ended during the recording. */
struct task {
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* the same as `pid` unless it is a new process */
	uint64_t start_time; /* 0 if it was already there */
	uint64_t end_time; /* 0 if it was still there */
};

struct task_list {
	const struct task *tasks; /* in the order of their starts */
	size_t count;
};

struct task_list recorded_tasks(const struct pv_run *run);

/* Of the last process that had a pid. */
struct process_facts {
	const struct pv_image *program; /* NULL if no mapping of it was recorded */
	bool named; /* a COMM record describes it */
	bool forked; /* during the recording, and it has made no exec since */
	uint64_t samples; /* known in finish() */
};

struct process_facts process_facts(const struct pv_run *run, uint32_t pid);

/* perf was given a command to run. */
bool perf_starts_workload(const struct pv_run *run);

/* The process of that command; PV_UNKNOWN_ID if there is none, or if its exec was not recorded. */
uint32_t started_pid(const struct pv_run *run);

#endif
