/* Gives the result its figures. */
#ifndef PERFVET_ENGINE_SUMMARY_H
#define PERFVET_ENGINE_SUMMARY_H

#include "engine/examination.h"

/* While the file's counts are shown. */
void summary_describe_file(const struct examination *examination);

/* While the workload's are. Returns whether the result lists it. */
bool summary_describe_workload(const struct examination *examination,
			       const struct workload *workload);

/* The shares of the recording, which are of all judged workloads together. */
void summary_describe_judged(struct examination *examination);

/* What the recording says of itself, which is worth having even if it could not be judged. */
void summary_describe_origin(const struct perfdata *perfdata, struct result *result);

#endif
