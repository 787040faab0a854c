/* Profile density: how often branch stacks saw each function of a converter's target run. */
#ifndef PERFVET_BRANCHES_DENSITY_H
#define PERFVET_BRANCHES_DENSITY_H

#include <perfvet/binary.h>
#include <perfvet/sample.h>

#include "process/code.h"

struct density;

/* NULL unless the consumer is a converter. */
struct density *density_new(const struct processes *processes, enum pv_consumer consumer);
void density_free(struct density *density);

/* The sample's joins must be filled in. */
void density_add(struct density *density, const struct pv_sample *sample,
		 const struct viewpoint *viewpoint);

/* After the last sample. As pv_executed_code(); `density` may be NULL. */
const struct pv_executed_code *density_conclude(struct density *density,
						const struct pv_image *image);

#endif
