/* Adds up what the passes counted, for the checks and for the summary. */
#ifndef PERFVET_ENGINE_TOTALS_H
#define PERFVET_ENGINE_TOTALS_H

#include "engine/examination.h"

/* Puts the counts into the recording, its events and its images, where checks read them. */
void totals_show(struct examination *examination, const struct counts *counts);

/* Before the checks finish. */
void totals_add_up(struct examination *examination);

/* What the recording says of itself, which is worth having even if it could not be judged. */
void totals_describe_origin(const struct perfdata *perfdata, struct result *result);

#endif
