/* The recording at a glance: its events, how long it ran, and its busiest processes. */
#ifndef PERFVET_ENGINE_OVERVIEW_H
#define PERFVET_ENGINE_OVERVIEW_H

#include "engine/examination.h"

/* Fills the result's events, processes and duration, while the file's counts are shown. */
void overview_describe(const struct examination *examination);

#endif
