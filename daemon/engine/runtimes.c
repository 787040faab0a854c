/* The host's side of <perfvet/runtime.h>. */
#include "engine/run.h"
#include "process/runtime.h"

const struct pv_runtime *pv_image_runtime(const struct pv_run *run, const struct pv_image *image)
{
	(void)run;
	return runtime_of_image((const struct image *)image);
}

const struct pv_runtime *pv_mapping_runtime(const struct pv_run *run,
					    const struct pv_mapping *mapping)
{
	return runtime_of_mapping(&run->examination->processes, mapping);
}
