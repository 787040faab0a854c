/* The whole report as one JSON object, from which the text and the page are both made. */
#ifndef PERFVET_REPORT_STATS_REPORT_H
#define PERFVET_REPORT_STATS_REPORT_H

#include "report/stats/tree.h"

struct report_request {
	const char *by; /* NULL for workloads, or else the attribute of the first culprit */
	GPtrArray *where; /* the conditions that narrowed the fleet, as they were given */
	size_t most; /* groups, and missing images */
	uint64_t now_usec;
	uint64_t silence_usec; /* 0 to derive it from each host's usual gap */
	bool is_live; /* more entries are due, so silence runs until now and not to the last one */
};

/* Needs fleet_finish() first. Strings are as escape_text() gives them. */
json_object *report_build(struct fleet *fleet, const struct report_request *request);

#endif
