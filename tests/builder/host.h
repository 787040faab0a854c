/* Recordings of a whole host, on which the program of framed.h runs many times. */
#ifndef PERFVET_BUILDER_HOST_H
#define PERFVET_BUILDER_HOST_H

#include "builder/framed.h"

/* As perf record -a -g --buildid-mmap, with or without --all-cgroups. */
void host_begin(struct rec *rec, bool cgroups);

/* The record by which perf record -a is known. */
void host_map_all_threads(struct rec *rec);

/* Makes the path, if there is one, the cgroup of the samples that follow. */
void host_enter_cgroup(struct rec *rec, const char *path);

/* Starts the program as the current process. */
void host_exec(struct rec *rec, uint32_t pid, const struct objfile *file);

/* Samples of the current process whose stacks reach main, and ones whose stacks do not. */
void host_sound_stacks(struct rec *rec, const struct framed *app, unsigned count);
void host_cut_stacks(struct rec *rec, const struct framed *app, unsigned count);

/* Samples in the kernel, with no user stack. The idle task has the pid 0. */
void host_kernel_samples(struct rec *rec, uint32_t pid, unsigned count);

#endif
