#include "report/stats/outliers.h"

#include <math.h>

#define FALSE_ALARM_CHANCE 0.001
#define LEAST_ODDS_RATIO 3

/* A trait fits as well as the hosts' names if it disagrees with them on at most one recording in
 * this many. */
#define ALIKE_TOLERANCE 10

struct trait_spread {
	uint64_t inside; /* recordings with the trait on the outlying hosts */
	uint64_t outside;
};

static struct rate rate_of(const struct cohort *cohorts, size_t count,
			   const struct selection *left_out)
{
	struct rate rate = { 0 };

	for (size_t i = 0; i < count; i++)
		if (selection_mask(left_out, &cohorts[i]) == 0)
			rate_add(&rate, cohorts[i].rate);
	return rate;
}

static void count_traits(struct trait_spread *spreads, const struct cohort *cohort, bool inside)
{
	for (size_t i = 0; i < cohort->traits->count; i++) {
		struct trait_spread *trait_spread = &spreads[cohort->traits->items[i]];

		*(inside ? &trait_spread->inside : &trait_spread->outside) += cohort->rate.examined;
	}
}

static int compare_traits(const void *left, const void *right, void *traits)
{
	return pair_compare(pairs_at(traits, *(const uint32_t *)left),
			    pairs_at(traits, *(const uint32_t *)right));
}

static void find_alike(struct outliers *outliers, const GArray *cohorts, const struct pairs *traits,
		       const struct selection *left_out, GHashTable *hosts)
{
	g_autofree struct trait_spread *spreads = g_new0(struct trait_spread, pairs_count(traits));
	const uint64_t examined = outliers->side.recordings.examined;

	for (size_t i = 0; i < cohorts->len; i++) {
		const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);

		if (selection_mask(left_out, cohort) == 0)
			count_traits(spreads, cohort, g_hash_table_contains(hosts, cohort->host));
	}
	for (uint32_t trait = 0; trait < pairs_count(traits); trait++) {
		const uint64_t misplaced =
			examined - spreads[trait].inside + spreads[trait].outside;

		if (misplaced * ALIKE_TOLERANCE <= examined &&
		    !g_str_equal(pairs_at(traits, trait)->name, "host"))
			g_array_append_val(outliers->alike, trait);
	}
	g_array_sort_with_data(outliers->alike, compare_traits, (void *)traits);
	g_array_set_size(outliers->alike, MIN(outliers->alike->len, CULPRIT_MOST_ALIKE));
}

static int compare_names(const void *left, const void *right)
{
	return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

struct outliers *outliers_find(const GArray *cohorts, const struct pairs *traits,
			       const struct selection *left_out, size_t check_count)
{
	const struct cohort *all = (const void *)cohorts->data;
	const struct rate whole = rate_of(all, cohorts->len, left_out);
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct outliers *outliers = g_new0(struct outliers, 1);
	size_t tests = 0;

	outliers->hosts = g_ptr_array_new();
	outliers->alike = g_array_new(false, false, sizeof(uint32_t));
	for (size_t i = 0; i < cohorts->len; i = cohorts_host_end(cohorts, i))
		tests += check_count;
	for (size_t i = 0, end; i < cohorts->len; i = end) {
		end = cohorts_host_end(cohorts, i);

		const struct rate host = rate_of(all + i, end - i, left_out);
		const struct rate others = rate_less(whole, host);

		if (!all[i].host || !rate_exceeds(host, others, LEAST_ODDS_RATIO) ||
		    fisher_log_p(host, others) >= log(FALSE_ALARM_CHANCE / (double)tests))
			continue;
		g_hash_table_add(hosts, (void *)all[i].host);
		g_ptr_array_add(outliers->hosts, (void *)all[i].host);
		rate_add(&outliers->side.recordings, host);
		rate_add(&outliers->side.hosts, (struct rate){ 1, 1 });
	}
	g_ptr_array_sort(outliers->hosts, compare_names);
	if (outliers->hosts->len > 0)
		find_alike(outliers, cohorts, traits, left_out, hosts);
	return outliers;
}

void outliers_free(struct outliers *outliers)
{
	if (!outliers)
		return;

	g_ptr_array_unref(outliers->hosts);
	g_array_unref(outliers->alike);
	g_free(outliers);
}
