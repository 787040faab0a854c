/* The engine's side of checks/common/tasks.h. */
#include "common/tasks.h"

#include "engine/run.h"

struct task_list recorded_tasks(const struct pv_run *run)
{
	const GArray *tasks = run->examination->processes.tasks;

	return (struct task_list){ (const void *)tasks->data, tasks->len };
}

struct process_facts process_facts(const struct pv_run *run, uint32_t pid)
{
	const struct examination *examination = run->examination;
	const struct process *process =
		process_table_find(&examination->processes.table, pid, TIME_FINAL).process;
	const uint64_t *samples =
		g_hash_table_lookup(examination->file.counts.by_pid, GUINT_TO_POINTER(pid));

	return (struct process_facts){
		.program = process && process->program ? process->program->image : NULL,
		.named = process && process->name,
		.forked = process && process->parent && process->start_time,
		.samples = samples ? *samples : 0,
	};
}

bool perf_starts_workload(const struct pv_run *run)
{
	return run->examination->perf_starts_workload;
}

uint32_t started_pid(const struct pv_run *run)
{
	return run->examination->started_pid;
}
