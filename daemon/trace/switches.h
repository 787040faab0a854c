/* Which task ran on each CPU when, for trace that does not say so itself. */
#ifndef PERFVET_TRACE_SWITCHES_H
#define PERFVET_TRACE_SWITCHES_H

#include "process/processes.h"

struct switches {
	struct perfdata *perfdata;
	GHashTable *by_cpu; /* each a GArray of struct task_switch */
	size_t count;
	bool recorded; /* any switch. If not, a look-up knows only which task started the tracer */
};

/* The task that a CPU ran from `from_time` until just before `until_time`. */
struct running_task {
	uint32_t pid; /* both are PV_UNKNOWN_ID if no record says */
	uint32_t tid;
	uint64_t from_time;
	uint64_t until_time; /* UINT64_MAX for the last task */
};

void switches_init(struct switches *switches, struct perfdata *perfdata);
void switches_done(struct switches *switches);

/* Reads SWITCH, SWITCH_CPU_WIDE and ITRACE_START records, and ignores others. */
int switches_absorb(struct switches *switches, const struct record *record);

/* Once, after every record and before any look-up. */
void switches_sort(struct switches *switches);

/* A task that switches out without naming the next one is kept until another switches in. */
struct running_task switches_task_at(const struct switches *switches, uint32_t cpu, uint64_t time);

#endif
