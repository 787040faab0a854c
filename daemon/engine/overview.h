/* The recording at a glance: its events, how long it ran, and its busiest processes. */
#ifndef PERFVET_ENGINE_OVERVIEW_H
#define PERFVET_ENGINE_OVERVIEW_H

#include <perfvet/sample.h>

#include "perfdata/record.h"
#include "result/result.h"

struct overview_process {
	uint32_t pid;
	uint32_t parent_pid; /* whose name it has until it takes another */
	uint64_t samples;
	uint64_t named_time;
	char name[16];
};

struct overview {
	GHashTable *processes; /* struct overview_process, by pid */
	struct overview_process *latest;
};

void overview_init(struct overview *overview);
void overview_done(struct overview *overview);

/* Learns the names of processes. Records of other types are ignored. */
void overview_absorb(struct overview *overview, const struct perfdata *perfdata,
		     const struct record *record);

void overview_count(struct overview *overview, const struct pv_sample *sample);

/* Fills the result's events, processes and duration, once the recording's totals are final. */
void overview_describe(const struct overview *overview, const struct pv_recording *recording,
		       struct result *result);

#endif
