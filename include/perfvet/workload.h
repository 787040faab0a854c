/*
 * Judging each workload by itself. A workload is what somebody owns, such as a service, a container
 * or a program. A check that does not ask for this sees the whole file, idle samples included.
 */
#ifndef PERFVET_WORKLOAD_H
#define PERFVET_WORKLOAD_H

#include <perfvet/check.h>

/* A recording that is more idle than this is too thin for a warning about its small workloads. */
#define PV_IDLE_HOST_PERCENT 90

/* The name of the workload that the kernel's threads make up. */
#define PV_KERNEL_WORKLOAD "(kernel)"

/*
 * Call it from start(), or make it the check's start(). The check then gets one more run, with its
 * own state, for each workload.
 *
 * Those runs get start(), sample(), contradiction() and finish(). In their finish(), the counts in
 * pv_recording() and pv_call_stacks() are the workload's, and `images` may list only those that it
 * used. Their findings and skips are the workload's. The first run stays that of the file, and gets
 * the other callbacks.
 */
PV_EXPORT void pv_run_per_workload(struct pv_run *run, void *state);

/* Called from start(), gives such a check a finish() for the run of the file. It runs first. */
PV_EXPORT void pv_finish_file_with(struct pv_run *run,
				   void (*finish)(struct pv_run *run, void *state));

/*
 * Instead of pv_run_per_workload(), for a fault that all workloads share. The check keeps its one
 * run, but sample() and the counts in finish() leave out idle samples and what --workload does.
 */
PV_EXPORT void pv_run_on_judged_samples(struct pv_run *run, void *state);

/* The same check's run of the file, which may be `run` itself, and that run's state. */
PV_EXPORT struct pv_run *pv_file_run(struct pv_run *run);
PV_EXPORT void *pv_file_state(struct pv_run *run);

/* NULL in the run of the file, and for a recording that cannot be divided, such as trace. */
PV_EXPORT const char *pv_workload_name(const struct pv_run *run);

/* In finish(): all the file's samples, the idle task's, and those that --workload leaves out. */
PV_EXPORT uint64_t pv_file_samples(const struct pv_run *run);
PV_EXPORT uint64_t pv_idle_samples(const struct pv_run *run);
PV_EXPORT uint64_t pv_unselected_samples(const struct pv_run *run);

/*
 * A number for the container or mount namespace of the process that made the mapping, or 0 if the
 * recording does not say. Under two different numbers, one path may well name two files.
 */
PV_EXPORT uint64_t pv_container_of(const struct pv_run *run, const struct pv_mapping *mapping);

#endif
