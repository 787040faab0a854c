/* One share of every profile that has it, and the slices of them that have a facet in common. */
#ifndef PERFVET_REPORT_STATS_SLICES_H
#define PERFVET_REPORT_STATS_SLICES_H

#include "base/each.h"
#include "report/stats/changepoint.h"

struct observation {
	const char *host;
	const struct list *facets;
	uint64_t usec;
	uint16_t hundredths; /* of a percent */
	uint8_t step; /* of the timeline */
	bool predates_workloads; /* it may be of a whole host, and so not compare with later ones */
};

struct slice {
	const struct pair *facet; /* NULL for the slice of all the recordings */
	GArray *members; /* uint32_t indexes of observations, rising, so each host's are together */
	struct mean_series series;
};

struct slices {
	const struct timeline *timeline;
	const struct pairs *facets;
	GArray *observations;
	GPtrArray *all; /* struct slice; the first is of all the recordings */
};

/* Borrows the timeline and the fleet's facets. */
struct slices *slices_new(const struct timeline *timeline, const struct pairs *facets);
void slices_free(struct slices *slices);
DEFINE_AUTO(slices)

/* Sets the step. Add those of a host, and of a recording, together. Then call slices_cut(). */
void slices_observe(struct slices *slices, struct observation observation);
void slices_cut(struct slices *slices);

static inline uint32_t member_index(const GArray *members, size_t position)
{
	return g_array_index(members, uint32_t, position);
}

static inline const struct observation *member_at(const struct slices *slices,
						  const GArray *members, size_t position)
{
	return &g_array_index(slices->observations, struct observation,
			      member_index(members, position));
}

#define FOR_EACH_MEMBER(member, slices, members)                         \
	FOR_EACH_UNDER((members)->len, const struct observation, member, \
		       member_at(slices, members, member##_at))

static inline struct mean observation_mean(const struct observation *observation)
{
	return (struct mean){ observation->hundredths, 1 };
}

/* The position after the last member of the host whose members start at `start`. */
size_t members_host_end(const struct slices *slices, const GArray *members, size_t start);

/* The members that are not `left_out`, which has a flag for each observation. Unref it. */
GArray *members_without(const GArray *members, const bool *left_out);

struct mean_series members_series(const struct slices *slices, const GArray *members);

/*
 * Orders facets that fit equally well by how much they tell an operator: all the recordings (NULL),
 * a label, a workload, a host, the rest of the origin, an image.
 */
int facet_compare_preference(const struct pair *a, const struct pair *b);
bool facet_is_host(const struct pair *facet);
bool facet_names_owner(const struct pair *facet);

#endif
