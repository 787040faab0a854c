/* The hosts that have stopped sending recordings. */
#ifndef PERFVET_REPORT_STATS_SILENCE_H
#define PERFVET_REPORT_STATS_SILENCE_H

#include "report/stats/tree.h"

/*
 * Adds "hosts", "silence_known" and "silent_hosts". With a `limit_usec` of 0, each host's limit is
 * derived from its usual gap between recordings.
 */
void silence_describe(const struct fleet *fleet, uint64_t as_of_usec, uint64_t limit_usec,
		      json_object *report);

#endif
