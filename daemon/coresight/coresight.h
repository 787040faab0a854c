/* Follows all CoreSight trace of a recording through the code that it ran. */
#ifndef PERFVET_CORESIGHT_CORESIGHT_H
#define PERFVET_CORESIGHT_CORESIGHT_H

#include "coresight/observer.h"
#include "coresight/units.h"

/* Does nothing for trace of another kind. Also adds to each image's counts of addresses. */
int coresight_follow(const struct units *units, const struct fragments *fragments,
		     const struct trace_observer *observer, struct trace_totals *ret_totals);

#endif
