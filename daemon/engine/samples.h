/* The second pass: finds the mapping of each sample, works out its traits, and shows it to the
 * checks. */
#ifndef PERFVET_ENGINE_SAMPLES_H
#define PERFVET_ENGINE_SAMPLES_H

#include "engine/examination.h"

/* Errors leave their reason in the recording's `problems`. */
int samples_examine(struct examination *examination);

#endif
