#include "report/stats/outliers.h"

#include <math.h>

#include "base/each.h"
#include "base/search.h"

#define FALSE_ALARM_CHANCE 0.001
#define LEAST_ODDS_RATIO 3

/* A facet fits as well as the hosts' names if they differ on at most one recording in so many. */
#define ALIKE_TOLERANCE 10

/* So many of the worst hosts are also tested together. */
#define MOST_TESTED_TOGETHER 10

struct suspect_host {
	const char *name;
	struct rate rate;
	double log_p; /* against all the other hosts */
};

static int compare_facets(const void *left, const void *right, void *facets)
{
	return pair_compare(pairs_at(facets, *(const uint32_t *)left),
			    pairs_at(facets, *(const uint32_t *)right));
}

static void find_alike(struct outliers *outliers, const GArray *cohorts, const struct pairs *facets,
		       const struct selection *left_out, GHashTable *hosts)
{
	/* For each facet, its recordings on other hosts, less those on these. */
	g_autofree int64_t *excess = g_new0(int64_t, pairs_count(facets));
	const int64_t examined = (int64_t)outliers->side.recordings.examined;

	FOR_EACH_IN_ARRAY (const struct cohort, cohort, cohorts) {
		const int64_t sign = g_hash_table_contains(hosts, cohort->host) ? -1 : 1;

		if (selection_mask(left_out, cohort) != 0)
			continue;
		for (size_t j = 0; j < cohort->facets->count; j++)
			excess[cohort->facets->items[j]] += sign * (int64_t)cohort->rate.examined;
	}
	for (uint32_t facet = 0; facet < pairs_count(facets); facet++)
		if ((examined + excess[facet]) * ALIKE_TOLERANCE <= examined &&
		    !g_str_equal(pairs_at(facets, facet)->name, "host"))
			g_array_append_val(outliers->alike, facet);
	g_array_sort_with_data(outliers->alike, compare_facets, (void *)facets);
	g_array_set_size(outliers->alike, MIN(outliers->alike->len, CULPRIT_MOST_ALIKE));
}

static int compare_names(const void *left, const void *right)
{
	return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect_host *a = left, *b = right;

	return COMPARE(a->log_p, b->log_p) ?: g_strcmp0(a->name, b->name);
}

/* The hosts that fail more often than the others, the least likely by chance first. */
static GArray *find_suspects(const GArray *cohorts, const struct selection *left_out,
			     struct rate whole)
{
	GArray *suspects = g_array_new(false, false, sizeof(struct suspect_host));

	for (size_t i = 0; i < cohorts->len;) {
		struct suspect_host host = { .name = cohort_at(cohorts, i)->host };

		host.rate = cohorts_next_host(cohorts, &i, left_out, false);
		host.log_p = fisher_log_p(host.rate, rate_less(whole, host.rate));
		if (host.name && host.rate.failed > 0 &&
		    rate_exceeds(host.rate, rate_less(whole, host.rate), LEAST_ODDS_RATIO))
			g_array_append_val(suspects, host);
	}
	g_array_sort(suspects, compare_suspects);
	return suspects;
}

/*
 * How many of the suspects are guilty. Hosts with few recordings each can be too weak a case one by
 * one, so the worst few are also tested as a set, corrected for all the sets of that size.
 */
static size_t count_guilty(const GArray *suspects, struct rate whole, size_t host_count,
			   size_t check_count)
{
	const struct suspect_host *all = (const void *)suspects->data;
	const double log_limit = log(FALSE_ALARM_CHANCE / (double)check_count);
	double log_sets = 0, best_log_p = log_limit - log(MOST_TESTED_TOGETHER);
	struct rate together = { 0 };
	size_t alone = 0, best = 0;

	while (alone < suspects->len && all[alone].log_p < log_limit - log((double)host_count))
		alone++;
	for (size_t size = 1; size <= MIN(suspects->len, MOST_TESTED_TOGETHER); size++) {
		const struct rate host = all[size - 1].rate;

		/* Only hosts that always fail join a set, so that none is named for bad luck. */
		if (host.failed < 2 || host.failed < host.examined)
			break;
		rate_add(&together, host);
		log_sets += log((double)(host_count - size + 1) / (double)size);

		const double log_p = fisher_log_p(together, rate_less(whole, together)) + log_sets;

		if (log_p < best_log_p) {
			best_log_p = log_p;
			best = size;
		}
	}
	return MAX(alone, best);
}

struct outliers *outliers_find(const GArray *cohorts, const struct pairs *facets,
			       const struct selection *left_out, size_t check_count)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct outliers *outliers = g_new0(struct outliers, 1);
	struct rate whole = { 0 };
	size_t host_count = 0;

	for (size_t i = 0; i < cohorts->len; host_count++)
		rate_add(&whole, cohorts_next_host(cohorts, &i, left_out, false));

	g_autoptr(GArray) suspects = find_suspects(cohorts, left_out, whole);

	outliers->hosts = g_ptr_array_new();
	outliers->alike = g_array_new(false, false, sizeof(uint32_t));
	g_array_set_size(suspects, (guint)count_guilty(suspects, whole, host_count, check_count));
	FOR_EACH_IN_ARRAY (const struct suspect_host, host, suspects) {
		g_hash_table_add(hosts, (void *)host->name);
		g_ptr_array_add(outliers->hosts, (void *)host->name);
		rate_add(&outliers->side.recordings, host->rate);
		rate_add(&outliers->side.hosts, (struct rate){ 1, 1 });
	}
	g_ptr_array_sort(outliers->hosts, compare_names);
	if (outliers->hosts->len > 0)
		find_alike(outliers, cohorts, facets, left_out, hosts);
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
