/* The AUXTRACE_INFO record of an SPE recording: which PMU sampled each CPU. */
#ifndef PERFVET_SPE_METADATA_H
#define PERFVET_SPE_METADATA_H

#include "perfdata/perfdata.h"

struct spe_metadata {
	uint32_t pmu_type;
	GHashTable *pmu_type_by_cpu; /* only a version 2 header fills it */
};

/*
 * Reads either version. What does not fit is reported as damage, since records decode without it.
 */
void spe_metadata_init(struct spe_metadata *metadata, struct perfdata *perfdata, uint64_t offset,
		       struct cursor info);
void spe_metadata_done(struct spe_metadata *metadata);

/* The event whose records a CPU's buffer holds; NULL if the recording has no SPE event. */
struct event *spe_metadata_event(const struct spe_metadata *metadata, const struct events *events,
				 uint32_t cpu);

#endif
