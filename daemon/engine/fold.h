/* The engine's part in `perfvet stacks`: which samples and which event are folded. */
#ifndef PERFVET_ENGINE_FOLD_H
#define PERFVET_ENGINE_FOLD_H

#include "engine/examination.h"
#include "engine/sample_resolver.h"
#include "folded/folding.h"

/* Just after the judge has seen it. */
void fold_sample(const struct examination *examination, const struct resolved_sample *resolved);

/* After the checks. Errors leave their reason in the recording's `problems`. */
int fold_write(const struct examination *examination);

#endif
