/* The recording at a glance: its busiest events, processes and programs. */
#ifndef PERFVET_ENGINE_OVERVIEW_H
#define PERFVET_ENGINE_OVERVIEW_H

#include "process/counts.h"
#include "process/processes.h"
#include "result/result.h"

void overview_list_events(const struct pv_recording *recording, struct result *result);
void overview_list_processes(const struct processes *processes, const struct counts *counts,
			     struct result *result);

/* Its path, or NULL if no sampled process has a program. */
const char *overview_busiest_program(const struct processes *processes,
				     const struct counts *counts);

#endif
