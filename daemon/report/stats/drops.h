/*
 * Names the slices of a fleet whose share has dropped. When one service's share falls, so does that
 * of every kernel and zone that it runs in. The slice that explains most is named, its recordings
 * are set aside, and the rest is searched again.
 */
#ifndef PERFVET_REPORT_STATS_DROPS_H
#define PERFVET_REPORT_STATS_DROPS_H

#include "report/stats/slices.h"

#define DROPS_MOST 10

struct drop {
	/* Of struct pair: NULL for all the recordings, and several only if they are hosts. */
	GPtrArray *facets;
	GPtrArray *alike; /* other facets that nearly the same recordings have */
	GArray *members; /* as in struct slice, within the window and in no earlier drop */
	struct mean_series series; /* also outside the window */
	struct split split; /* the share rose again at its end, unless that ends the timeline */
};

static inline const struct pair *drop_facet(const struct drop *drop)
{
	return drop->facets->pdata[0];
}

/* An array of struct drop, the weightiest first. Unref it. */
GPtrArray *drops_find(const struct slices *slices);

#endif
