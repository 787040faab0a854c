/* One address space over time. A later mapping replaces whatever it overlaps. */
#ifndef PERFVET_PROCESS_SPACE_H
#define PERFVET_PROCESS_SPACE_H

#include <glib.h>
#include <perfvet/recording.h>

/* As a time: after everything. Records with no usable time see the final mappings. */
#define TIME_FINAL (UINT64_MAX - 1)

/* Addresses and times over which a look-up gives the same answer. Ends are exclusive. */
struct space_range {
	uint64_t start;
	uint64_t end;
	uint64_t from_time;
	uint64_t until_time;
	const struct pv_mapping *mapping; /* NULL if nothing is mapped; without an image if data */
};

static inline bool space_range_holds(const struct space_range *range, uint64_t address,
				     uint64_t time)
{
	return address - range->start < range->end - range->start && time >= range->from_time &&
	       time < range->until_time;
}

struct space {
	uint64_t serial; /* never 0, and never reused */
	struct space *parent; /* whose mappings at inherited_time it started with */
	uint64_t inherited_time;
	GPtrArray *mappings; /* struct pv_mapping, oldest first; NULL if none */
	struct space_index *index;

	/* For long chains of forks; see struct lineage. */
	uint32_t depth; /* the number of its ancestors */
	uint32_t family_size; /* itself and its descendants; 0 until lineages are made */
	struct space *first_child;
	struct space *next_sibling;
	struct lineage *founded; /* the one that starts with it, which it owns */
	struct lineage *lineage; /* the one that it continues */
	uint32_t lineage_count; /* how many of the lineage's mappings it inherited */
};

struct space *space_new(uint64_t born_time, struct space *parent);
void space_free(struct space *space);

/* In time order, and before any look-up. The mapping is borrowed. */
void space_add(struct space *space, const struct pv_mapping *mapping);

/* After the last space_add() to any space. From then on, look-ups may come from any thread. */
void space_seal(struct space *space);

/* Its own or an inherited one; NULL if it has none. */
const struct pv_mapping *space_vdso(const struct space *space);

#define SPACE_CACHE_SETS 32
#define SPACE_CACHE_WAYS 8

/* Each thread remembers its own recent answers. */
struct space_cache_set {
	uint64_t serials[SPACE_CACHE_WAYS];
	struct space_range ranges[SPACE_CACHE_WAYS];
	unsigned oldest;
};

extern _Thread_local struct space_cache_set space_cache[SPACE_CACHE_SETS];

const struct space_range *space_search(struct space *space, uint64_t address, uint64_t time);

/* The answer is valid until the thread's next look-up. */
static inline const struct space_range *space_find(struct space *space, uint64_t address,
						   uint64_t time)
{
	const struct space_cache_set *set = &space_cache[space->serial % SPACE_CACHE_SETS];

	for (size_t i = 0; i < SPACE_CACHE_WAYS; i++)
		if (space_range_holds(&set->ranges[i], address, time) &&
		    set->serials[i] == space->serial)
			return &set->ranges[i];
	return space_search(space, address, time);
}

#endif
