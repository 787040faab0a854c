/* Makes one step of the remedies of all findings: a perf record command, and what is left to do. */
#ifndef PERFVET_ENGINE_NEXT_STEP_H
#define PERFVET_ENGINE_NEXT_STEP_H

#include "engine/examination.h"

/* After the checks. Sets the result's `record_options` and `next_step`, or neither. */
void next_step_describe(const struct examination *examination);

#endif
