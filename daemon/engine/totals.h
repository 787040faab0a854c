/* Adds up what the passes counted, for the checks and for the summary. */
#ifndef PERFVET_ENGINE_TOTALS_H
#define PERFVET_ENGINE_TOTALS_H

#include "engine/examination.h"

/* Before the checks finish. */
void totals_add_up(struct examination *examination);

/* What the recording says of itself, which is worth having even if it could not be judged. */
void totals_describe_origin(const struct perfdata *perfdata, struct result *result);

#endif
