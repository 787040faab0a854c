/* The first pass: everything that has to be known before the mapping of a sample can be found. */
#ifndef PERFVET_ENGINE_FIRST_PASS_H
#define PERFVET_ENGINE_FIRST_PASS_H

#include "engine/examination.h"

/* Starts an examination of an open recording. Errors leave their reason in its `problems`. */
void first_pass_init(struct examination *examination);
int first_pass_run(struct examination *examination);
void first_pass_done(struct examination *examination);

#endif
