/* The perf record command that makes a recording again, with some things changed. */
#ifndef PERFVET_ENGINE_RECORD_COMMAND_H
#define PERFVET_ENGINE_RECORD_COMMAND_H

#include "common/remedy.h"
#include "engine/examination.h"

/* False for what perf record did not write, or cannot be told to write again. */
bool record_command_is_known(const struct pv_recording *recording);

/* For one that is known. Shell words, with no output file and no workload. Free them. */
char *record_command_options(const struct examination *examination,
			     const struct record_change *change);

/* The words that follow the options, such as "-- COMMAND". Free them. */
char *record_command_workload(const struct examination *examination);

#endif
