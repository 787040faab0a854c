#include "process/space.h"

#include <stdlib.h>

#include "base/search.h"

/*
 * A segment tree over the intervals between mapping boundaries. Each node lists, oldest first, the
 * mappings that cover all of its intervals, so a look-up stays logarithmic even when a JIT remaps
 * one address a million times. Node n has the children 2n and 2n + 1, and the leaves come last.
 */
struct space_index {
	uint64_t *bounds;
	size_t leaf_count;
	uint32_t *list_starts; /* node n's list is entries[list_starts[n] .. list_starts[n + 1]) */
	uint32_t *entries; /* positions in space->mappings */
};

/*
 * A line of descent whose inherited mappings are in one list, oldest first, so that one look-up
 * searches all of it. Each space continues its parent's lineage if it has the largest family among
 * its siblings. The way to any ancestor then crosses only logarithmically many lineages (this is a
 * heavy path decomposition).
 */
struct lineage {
	struct space *founder;
	struct space *merged;
};

/* Up to this many ancestors are simply searched one by one. */
#define SHALLOW_DEPTH 8

_Thread_local struct space_cache_set space_cache[SPACE_CACHE_SETS];

struct space *space_new(uint64_t born_time, struct space *parent)
{
	static uint64_t latest_serial;
	struct space *space = g_new0(struct space, 1);

	space->serial = __atomic_add_fetch(&latest_serial, 1, __ATOMIC_RELAXED);
	space->parent = parent;
	/* Skipping parents that mapped nothing keeps long chains of forks quick to search. */
	space->inherited_time = born_time;
	if (parent && !parent->mappings) {
		space->parent = parent->parent;
		space->inherited_time = parent->inherited_time;
	}
	if (space->parent) {
		space->depth = space->parent->depth + 1;
		space->next_sibling = space->parent->first_child;
		space->parent->first_child = space;
	}
	return space;
}

void space_free(struct space *space)
{
	if (!space)
		return;

	if (space->founded) {
		space_free(space->founded->merged);
		g_free(space->founded);
	}
	if (space->index) {
		g_free(space->index->bounds);
		g_free(space->index->list_starts);
		g_free(space->index->entries);
		g_free(space->index);
	}
	g_clear_pointer(&space->mappings, g_ptr_array_unref);
	g_free(space);
}

void space_add(struct space *space, const struct pv_mapping *mapping)
{
	if (!space->mappings)
		space->mappings = g_ptr_array_new();
	g_ptr_array_add(space->mappings, (void *)mapping);
}

static const struct pv_mapping *mapping_at(const struct space *space, size_t position)
{
	return g_ptr_array_index(space->mappings, position);
}

const struct pv_mapping *space_vdso(const struct space *space)
{
	for (; space; space = space->parent)
		for (size_t i = 0; space->mappings && i < space->mappings->len; i++)
			if (mapping_at(space, i)->image &&
			    mapping_at(space, i)->image->kind == PV_IMAGE_VDSO)
				return mapping_at(space, i);
	return NULL;
}

/* The bounds run from 0 to the top, so every address has a leaf. */
static size_t leaf_of(const struct space_index *index, uint64_t address)
{
	size_t low = 0;

	/* Written so that it compiles without a branch, which the addresses would defeat. */
	for (size_t count = index->leaf_count + 1; count > 1; count -= count / 2)
		low += index->bounds[low + count / 2] <= address ? count / 2 : 0;
	return low;
}

static void collect_bounds(const struct space *space, struct space_index *index)
{
	size_t count = 0;
	bool ascending = true;

	index->bounds = g_new(uint64_t, 2 * (size_t)space->mappings->len + 2);
	index->bounds[count++] = 0;
	for (size_t i = 0; i < space->mappings->len; i++) {
		ascending &= mapping_at(space, i)->start >= index->bounds[count - 1];
		index->bounds[count++] = mapping_at(space, i)->start;
		index->bounds[count++] = mapping_at(space, i)->end;
	}
	index->bounds[count++] = UINT64_MAX;
	/* perf lists the mappings of a process that was already running by address. */
	if (!ascending)
		qsort(index->bounds, count, sizeof(*index->bounds), compare_u64);
	for (size_t i = 1; i < count; i++)
		if (index->bounds[i] != index->bounds[index->leaf_count])
			index->bounds[++index->leaf_count] = index->bounds[i];
}

/* Counts the entry while there is no room for entries yet, and afterwards files it. */
static void enter(struct space_index *index, size_t node, uint32_t position)
{
	if (index->entries)
		index->entries[--index->list_starts[node]] = position;
	else
		index->list_starts[node]++;
}

static void enter_all(const struct space *space, struct space_index *index)
{
	for (uint32_t position = space->mappings->len; position-- > 0;) {
		size_t left =
			index->leaf_count + leaf_of(index, mapping_at(space, position)->start);
		size_t right = index->leaf_count + leaf_of(index, mapping_at(space, position)->end);

		for (; left < right; left /= 2, right /= 2) {
			if (left & 1)
				enter(index, left++, position);
			if (right & 1)
				enter(index, --right, position);
		}
	}
}

static struct space_index *build_index(const struct space *space)
{
	struct space_index *index = g_new0(struct space_index, 1);
	size_t node_count;

	collect_bounds(space, index);
	node_count = 2 * index->leaf_count;
	index->list_starts = g_new0(uint32_t, node_count + 1);
	enter_all(space, index);
	for (size_t node = 1; node <= node_count; node++)
		index->list_starts[node] += index->list_starts[node - 1];
	index->entries = g_new(uint32_t, index->list_starts[node_count] + 1);
	enter_all(space, index);
	return index;
}

/* How many of its mappings had been made by `time`. */
static uint32_t count_until(const struct space *space, uint64_t time)
{
	return (uint32_t)PARTITION_POINT(i, space->mappings ? space->mappings->len : 0,
					 mapping_at(space, (uint32_t)i)->time <= time);
}

/* Where the node's first mapping that is not among the oldest `count` is listed. */
static size_t first_after(const struct space_index *index, size_t node, uint32_t count)
{
	const size_t first = index->list_starts[node];

	return first + PARTITION_POINT(i, index->list_starts[node + 1] - first,
				       index->entries[first + i] < count);
}

/* Searches the oldest `count` of its own mappings. */
static struct space_range search_own(struct space *space, uint64_t address, uint32_t count)
{
	struct space_range range = { .end = UINT64_MAX, .until_time = UINT64_MAX };
	const struct space_index *index;
	uint32_t newest = 0;
	size_t leaf;

	/* Ends are exclusive, so no range can hold the last address. */
	if (address == UINT64_MAX)
		range.start = UINT64_MAX;
	if (!space->mappings || address == UINT64_MAX)
		return range;
	if (g_once_init_enter(&space->index))
		g_once_init_leave(&space->index, build_index(space));

	index = space->index;
	leaf = leaf_of(index, address);
	range.start = index->bounds[leaf];
	range.end = index->bounds[leaf + 1];
	for (size_t node = index->leaf_count + leaf; node > 0; node /= 2) {
		const size_t next = first_after(index, node, count);

		if (next < index->list_starts[node + 1])
			range.until_time = MIN(range.until_time,
					       mapping_at(space, index->entries[next])->time);
		if (next > index->list_starts[node] && index->entries[next - 1] >= newest) {
			newest = index->entries[next - 1];
			range.mapping = mapping_at(space, newest);
			range.from_time = range.mapping->time;
		}
	}
	return range;
}

static void continue_lineage(struct space *parent)
{
	struct space *heir = parent->first_child;

	for (struct space *child = heir; child; child = child->next_sibling)
		if (child->family_size > heir->family_size)
			heir = child;
	if (!heir)
		return;

	if (!parent->lineage) {
		parent->founded = g_new(struct lineage, 1);
		*parent->founded = (struct lineage){ parent, space_new(0, NULL) };
	}
	heir->lineage = parent->lineage ?: parent->founded;
	heir->lineage_count = parent->lineage_count + count_until(parent, heir->inherited_time);
	for (uint32_t i = 0; i < heir->lineage_count - parent->lineage_count; i++)
		space_add(heir->lineage->merged, mapping_at(parent, i));
}

/* For all that descend from the oldest ancestor of `space`. */
static void make_lineages(struct space *space)
{
	g_autoptr(GPtrArray) family = g_ptr_array_new();

	while (space->parent)
		space = space->parent;
	g_ptr_array_add(family, space);
	for (size_t i = 0; i < family->len; i++) {
		space = family->pdata[i];
		for (struct space *child = space->first_child; child; child = child->next_sibling)
			g_ptr_array_add(family, child);
	}

	/* Parents come before their children in that list. */
	for (size_t i = family->len; i-- > 0;) {
		space = family->pdata[i];
		space->family_size++;
		if (space->parent)
			space->parent->family_size += space->family_size;
	}
	for (size_t i = 0; i < family->len; i++)
		continue_lineage(family->pdata[i]);
}

void space_seal(struct space *space)
{
	if (space->depth > SHALLOW_DEPTH && space->family_size == 0)
		make_lineages(space);
}

const struct space_range *space_search(struct space *space, uint64_t address, uint64_t time)
{
	struct space_cache_set *set = &space_cache[space->serial % SPACE_CACHE_SETS];
	struct space_range *range = &set->ranges[set->oldest];

	set->serials[set->oldest] = space->serial;
	set->oldest = (set->oldest + 1) % SPACE_CACHE_WAYS;
	*range = search_own(space, address, count_until(space, time));
	while (!range->mapping && space->parent) {
		const struct lineage *lineage = space->lineage;
		const struct space_range inherited =
			lineage ? search_own(lineage->merged, address, space->lineage_count)
				: search_own(space->parent, address,
					     count_until(space->parent, space->inherited_time));

		range->start = MAX(range->start, inherited.start);
		range->end = MIN(range->end, inherited.end);
		range->mapping = inherited.mapping;
		space = lineage ? lineage->founder : space->parent;
	}
	return range;
}
