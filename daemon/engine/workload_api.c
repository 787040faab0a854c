/* The host's side of <perfvet/workload.h>. */
#include <perfvet/workload.h>

#include "engine/run.h"

void pv_run_per_workload(struct pv_run *run, G_GNUC_UNUSED void *state)
{
	run->per_workload = true;
}

void pv_run_on_judged_samples(struct pv_run *run, G_GNUC_UNUSED void *state)
{
	run->on_judged_samples = true;
}

void pv_finish_file_with(struct pv_run *run, void (*finish)(struct pv_run *run, void *state))
{
	run->finish_file = finish;
}

struct pv_run *pv_file_run(struct pv_run *run)
{
	return run->file_run;
}

void *pv_file_state(struct pv_run *run)
{
	return run->file_run->state;
}

const char *pv_workload_name(const struct pv_run *run)
{
	return run->workload ? run->workload->name : NULL;
}

uint64_t pv_file_samples(const struct pv_run *run)
{
	return counts_samples(&run->examination->file.counts);
}

uint64_t pv_idle_samples(const struct pv_run *run)
{
	return workloads_samples_at(&run->examination->workloads, WORKLOAD_IDLE);
}

uint64_t pv_unselected_samples(const struct pv_run *run)
{
	return workloads_samples_at(&run->examination->workloads, WORKLOAD_UNSELECTED);
}

uint64_t pv_container_of(const struct pv_run *run, const struct pv_mapping *mapping)
{
	return owners_container(&run->examination->workloads.owners, mapping->pid, mapping->time);
}
