/*
 * perf inject --itrace=c and =r keep only calls or returns, and leave no sign of that in the
 * header. Neighbouring samples then do not join up, so the samples themselves have to tell.
 */
#ifndef PERFVET_BRANCHES_STREAM_FILTER_H
#define PERFVET_BRANCHES_STREAM_FILTER_H

#include "process/processes.h"

/*
 * Reads the first samples of each decoded branch stream. Unless they include jumps, it clears the
 * event's `every_branch`, and sets `filter_unknown` if the reason may be a lack of code.
 */
int stream_filters_detect(struct perfdata *perfdata, const struct processes *processes);

#endif
