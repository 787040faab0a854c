#include "report/stats/drops.h"

#include <math.h>

#include "base/each.h"
#include "base/search.h"
#include "report/stats/culprit.h"
#include "report/stats/drop_rules.h"

/* See is_diluted(). */
#define SHARPER_FACTOR 1.25
#define DILUTED_REST (1.0 / 3)
#define FEW_HOSTS 5
#define FEW_HOSTS_ONE_IN 4

/* Slices are alike if they have this share of their members in common. */
#define ALIKE_OVERLAP 0.9

static void destroy_drop(void *data)
{
	struct drop *drop = data;

	g_ptr_array_unref(drop->facets);
	g_ptr_array_unref(drop->alike);
	g_array_unref(drop->members);
	g_free(drop);
}

static struct drop *drop_new(const struct slices *slices, const struct pair *facet,
			     const GArray *members, const struct mean_series *series,
			     struct split split)
{
	struct drop *drop = g_new(struct drop, 1);

	*drop = (struct drop){ g_ptr_array_new(), g_ptr_array_new(),
			       g_array_new(false, false, sizeof(uint32_t)), *series, split };
	g_ptr_array_add(drop->facets, (void *)facet);
	for (size_t i = 0; i < members->len; i++)
		if (split_covers(split, member_at(slices, members, i)->step))
			g_array_append_val(drop->members, g_array_index(members, uint32_t, i));
	return drop;
}

static void mark(bool *flags, const GArray *members)
{
	for (size_t i = 0; i < members->len; i++)
		flags[member_index(members, i)] = true;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct drop *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(split_weight(b->split), split_weight(a->split))
		       ?: facet_compare_preference(drop_facet(a), drop_facet(b));
}

static int compare_facets(const void *left, const void *right)
{
	return facet_compare_preference(*(void *const *)left, *(void *const *)right);
}

/* The slices whose members, without those that are `taken`, have a real drop. */
static GPtrArray *find_candidates(const struct slices *slices, const bool *taken, double log_tests)
{
	GPtrArray *candidates = g_ptr_array_new_with_free_func(destroy_drop);

	FOR_EACH_POINTER (const struct slice, slice, slices->all) {
		g_autoptr(GArray) members = members_without(slice->members, taken);
		const struct mean_series series = members->len < slice->members->len
							  ? members_series(slices, members)
							  : slice->series;
		struct split split;

		if (drop_is_real(slices, members, &series, log_tests, &split))
			g_ptr_array_add(candidates,
					drop_new(slices, slice->facet, members, &series, split));
	}
	g_ptr_array_sort(candidates, compare_candidates);
	return candidates;
}

/* Whether the hosts that have a drop of their own are only a few of the slice's. */
static bool has_few_dropping_hosts(const struct slices *slices, const GPtrArray *candidates,
				   const GArray *members)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	size_t hosts = 0, dropping = 0;

	FOR_EACH_POINTER (const struct drop, candidate, candidates)
		if (facet_is_host(drop_facet(candidate)))
			g_hash_table_add(names, (void *)drop_facet(candidate)->value);
	for (size_t i = 0; i < members->len; i = members_host_end(slices, members, i)) {
		hosts++;
		dropping +=
			(size_t)g_hash_table_contains(names, member_at(slices, members, i)->host);
	}
	return 2 * dropping <= hosts && dropping <= MAX(FEW_HOSTS, hosts / FEW_HOSTS_ONE_IN);
}

/*
 * Whether a slice falls only because it holds narrower ones that fall further, as the whole fleet
 * does when half of its services do. A long list of hosts would tell less than the slice itself.
 */
static bool is_diluted(const struct slices *slices, const GPtrArray *candidates,
		       const struct drop *wide)
{
	const bool by_hosts = has_few_dropping_hosts(slices, candidates, wide->members);
	g_autofree bool *in_sharper = g_new0(bool, slices->observations->len);

	FOR_EACH_POINTER (const struct drop, other, candidates)
		if (split_fall(other->split) >= SHARPER_FACTOR * split_fall(wide->split) &&
		    (by_hosts || !facet_is_host(drop_facet(other))))
			mark(in_sharper, other->members);

	g_autoptr(GArray) members = members_without(wide->members, in_sharper);
	const struct mean_series series = members_series(slices, members);
	const struct split rest = split_at(&series, wide->split.step);

	return rest.before.count > 0 && rest.after.count > 0 &&
	       split_fall(rest) < DILUTED_REST * split_fall(wide->split);
}

static bool are_alike(const GArray *a, const GArray *b)
{
	size_t common = 0;

	if (MIN(a->len, b->len) < ALIKE_OVERLAP * MAX(a->len, b->len))
		return false;
	for (size_t i = 0, j = 0; i < a->len && j < b->len;) {
		const int order = COMPARE(member_index(a, i), member_index(b, j));

		common += order == 0;
		i += order <= 0;
		j += order >= 0;
	}
	return (double)common >= ALIKE_OVERLAP * (double)(a->len + b->len - common);
}

/* Takes the most telling of the candidates that are alike. Returns NULL if that is a host. */
static struct drop *take_alike(GPtrArray *candidates, size_t chosen)
{
	const struct drop *sample = candidates->pdata[chosen];
	g_autoptr(GPtrArray) alike = g_ptr_array_new();

	for (size_t i = 0; i < candidates->len; i++) {
		const struct drop *other = candidates->pdata[i];

		if (!are_alike(other->members, sample->members))
			continue;
		g_ptr_array_add(alike, (void *)drop_facet(other));
		if (facet_compare_preference(drop_facet(other),
					     drop_facet(candidates->pdata[chosen])) < 0)
			chosen = i;
	}
	if (facet_is_host(drop_facet(candidates->pdata[chosen])))
		return NULL;

	struct drop *drop = g_ptr_array_steal_index(candidates, (guint)chosen);

	g_ptr_array_sort(alike, compare_facets);
	/* That the whole fleet also has one architecture and one C library goes without saying. */
	for (size_t i = 1; i < MIN(alike->len, CULPRIT_MOST_ALIKE + 1); i++)
		if (drop_facet(drop) || facet_names_owner(alike->pdata[i]))
			g_ptr_array_add(drop->alike, alike->pdata[i]);
	return drop;
}

static struct drop *take_slice(const struct slices *slices, GPtrArray *candidates)
{
	struct drop *drop = NULL;

	for (size_t i = 0; i < candidates->len && !drop; i++)
		if (!facet_is_host(drop_facet(candidates->pdata[i])) &&
		    !is_diluted(slices, candidates, candidates->pdata[i]))
			drop = take_alike(candidates, i);
	return drop;
}

/* One drop for all the hosts that have their own; NULL if there are none. */
static struct drop *take_hosts(GPtrArray *candidates)
{
	struct drop *drop = NULL;

	for (guint i = candidates->len; i-- > 0;) {
		const struct drop *host = candidates->pdata[i];

		if (!facet_is_host(drop_facet(host)))
			continue;
		if (!drop) {
			drop = g_ptr_array_steal_index(candidates, i);
			continue;
		}
		g_ptr_array_extend(drop->facets, host->facets, NULL, NULL);
		g_array_append_vals(drop->members, host->members->data, host->members->len);
		for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++)
			mean_add(&drop->series.steps[step], host->series.steps[step]);
		drop->split.end = MAX(drop->split.end, host->split.end);
	}
	if (drop) {
		g_ptr_array_sort(drop->facets, compare_facets);
		g_array_sort(drop->members, compare_items);
	}
	return drop;
}

/* Each slice can be split at each of its steps but the first, for each kind of share. */
static double log_tests_of(const struct slices *slices)
{
	size_t tests = 0;

	FOR_EACH_POINTER (const struct slice, slice, slices->all)
		tests += MAX(mean_series_length(&slice->series), 1) - 1;
	return log((double)MAX(tests * SHARE_COUNT, 1));
}

/* A mean of workloads and an older figure for the whole host measure different things. */
static void find_among(const struct slices *slices, bool predating_workloads, GPtrArray *drops)
{
	const struct observation *all = (const void *)slices->observations->data;
	const double log_tests = log_tests_of(slices);
	g_autofree bool *taken = g_new0(bool, slices->observations->len + 1);
	bool any = false;

	for (size_t i = 0; i < slices->observations->len; i++) {
		taken[i] = all[i].predates_workloads != predating_workloads;
		any |= !taken[i];
	}
	while (any && drops->len < DROPS_MOST) {
		g_autoptr(GPtrArray) candidates = find_candidates(slices, taken, log_tests);
		struct drop *drop = take_slice(slices, candidates) ?: take_hosts(candidates);

		if (!drop)
			break;
		mark(taken, drop->members);
		g_ptr_array_add(drops, drop);
	}
}

GPtrArray *drops_find(const struct slices *slices)
{
	GPtrArray *drops = g_ptr_array_new_with_free_func(destroy_drop);

	find_among(slices, false, drops);
	find_among(slices, true, drops);
	return drops;
}
