/* The first pass: everything that has to be known before a sample can be placed. */
#ifndef PERFVET_ENGINE_SURVEY_H
#define PERFVET_ENGINE_SURVEY_H

#include "engine/examination.h"

/* Starts an examination of an open recording. Errors leave their reason in its `problems`. */
void survey_init(struct examination *examination);
int survey_take(struct examination *examination);
void survey_done(struct examination *examination);

#endif
