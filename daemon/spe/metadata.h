/* The AUXTRACE_INFO record of an SPE recording: which PMU sampled each CPU. */
#ifndef PERFVET_SPE_METADATA_H
#define PERFVET_SPE_METADATA_H

#include "perfdata/perfdata.h"

/*
 * Reads either version, and returns the type of the PMU. Only version 2 fills the table. What does
 * not fit is reported as damage, since records decode without it.
 */
uint32_t spe_metadata_read(struct perfdata *perfdata, uint64_t offset, struct cursor info,
			   GHashTable *pmu_type_by_cpu);

/* The event whose records a CPU's buffer holds; NULL if the recording has no SPE event. */
struct event *spe_event_of_cpu(GHashTable *pmu_type_by_cpu, const struct events *events,
			       uint32_t cpu);

#endif
