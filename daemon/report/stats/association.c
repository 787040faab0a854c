#include "report/stats/association.h"

#include <math.h>
#include <string.h>

#include "base/each.h"
#include "base/search.h"

/* The chance that a report on a fleet with random defects names anything at all. */
#define FALSE_ALARM_CHANCE 0.01
#define LEAST_ODDS_RATIO 2
#define LEAST_RECORDINGS 3
#define FEW_HOSTS 20
#define NO_SLOT UINT32_MAX

static const unsigned draw_sizes[] = { 1, 3, 9, 27, 81 };
#define SIZES G_N_ELEMENTS(draw_sizes)

struct scores {
	double sum[SIZES];
	int32_t hosts[SIZES];
};

struct facet_counts {
	struct rate on_host; /* while that host is being read */
	struct scores with;
	struct scores without; /* as a difference from the scores of whole hosts */
	double within_log_p;
	unsigned split_hosts; /* that have recordings on both sides */
};

struct association_test {
	const GArray *cohorts;
	const struct pairs *facets;
	uint32_t *slots; /* for each facet, its place in the next two */
	GArray *slot_facets;
	struct facet_counts *counts;
	GArray *touched; /* the slots that the current host has */
	struct scores whole;
	bool has_few_hosts;
	double log_tests;
};

unsigned selection_mask(const struct selection *selection, const struct cohort *cohort)
{
	unsigned mask = 0;

	for (size_t i = 0; i < selection->count; i++)
		mask |= (unsigned)list_has(cohort->facets, selection->facets[i]) << i;
	return mask;
}

size_t cohorts_host_end(const GArray *cohorts, size_t start)
{
	const struct cohort *all = (const void *)cohorts->data;
	size_t end = start;

	while (end < cohorts->len && all[end].host == all[start].host)
		end++;
	return end;
}

struct rate cohorts_next_host(const GArray *cohorts, size_t *index,
			      const struct selection *selection, bool inside)
{
	struct rate rate = { 0 };

	for (const size_t end = cohorts_host_end(cohorts, *index); *index < end; ++*index)
		if ((selection_mask(selection, cohort_at(cohorts, *index)) != 0) == inside)
			rate_add(&rate, cohort_at(cohorts, *index)->rate);
	return rate;
}

static struct scores scores_of(struct rate rate)
{
	struct scores scores = { 0 };

	for (size_t i = 0; i < SIZES && rate.examined >= draw_sizes[i]; i++) {
		scores.sum[i] = rate_chance_of_any(rate, draw_sizes[i]);
		scores.hosts[i] = 1;
	}
	return scores;
}

static void scores_add(struct scores *total, struct scores more, int sign)
{
	for (size_t i = 0; i < SIZES; i++) {
		total->sum[i] += sign * more.sum[i];
		total->hosts[i] += sign * more.hosts[i];
	}
}

static struct rate tally_cohort(struct association_test *test, const struct cohort *cohort)
{
	for (size_t i = 0; i < cohort->facets->count; i++) {
		const uint32_t slot = test->slots[cohort->facets->items[i]];

		if (slot == NO_SLOT)
			continue;
		if (test->counts[slot].on_host.examined == 0)
			g_array_append_val(test->touched, slot);
		rate_add(&test->counts[slot].on_host, cohort->rate);
	}
	return cohort->rate;
}

static void close_host(struct association_test *test, struct rate host)
{
	const struct scores whole = scores_of(host);

	scores_add(&test->whole, whole, 1);
	for (size_t i = 0; i < test->touched->len; i++) {
		struct facet_counts *counts =
			&test->counts[g_array_index(test->touched, uint32_t, i)];
		const struct rate with = counts->on_host, without = rate_less(host, with);

		counts->on_host = (struct rate){ 0 };
		scores_add(&counts->with, without.examined ? scores_of(with) : whole, 1);
		scores_add(&counts->without, whole, -1);
		if (without.examined == 0)
			continue;
		scores_add(&counts->without, scores_of(without), 1);
		if (test->has_few_hosts) {
			counts->within_log_p += fisher_log_p(with, without);
			counts->split_hosts++;
		}
	}
	g_array_set_size(test->touched, 0);
}

static void count_facets(struct association_test *test, const struct selection *left_out)
{
	memset(test->counts, 0, test->slot_facets->len * sizeof(struct facet_counts));
	test->whole = (struct scores){ 0 };
	for (size_t i = 0; i < test->cohorts->len;) {
		struct rate host = { 0 };

		for (const size_t end = cohorts_host_end(test->cohorts, i); i < end; i++)
			if (selection_mask(left_out, cohort_at(test->cohorts, i)) == 0)
				rate_add(&host, tally_cohort(test, cohort_at(test->cohorts, i)));
		close_host(test, host);
	}
	for (size_t slot = 0; slot < test->slot_facets->len; slot++)
		scores_add(&test->counts[slot].without, test->whole, 1);
}

static bool spans_hosts(const struct facet_counts *counts, size_t size)
{
	return counts->with.hosts[size] >= 2 && counts->without.hosts[size] >= 2;
}

static unsigned count_tests(const struct facet_counts *counts)
{
	unsigned tests = counts->split_hosts > 0;

	for (size_t size = 0; size < SIZES; size++)
		tests += spans_hosts(counts, size);
	return tests;
}

static struct rate as_hosts(const struct scores *scores, size_t size)
{
	/* Without the epsilon, the order of summation would decide which way a half rounds. */
	return (struct rate){ (uint64_t)lround(fmax(scores->sum[size] + 1e-6, 0)),
			      (uint64_t)scores->hosts[size] };
}

/* With enough hosts, even a difference that is too small to act on is significant. */
static bool is_material(const struct facet_counts *counts)
{
	const double with = counts->with.sum[0], without = counts->without.sum[0];

	return with * (counts->without.hosts[0] - without) >=
	       LEAST_ODDS_RATIO * without * (counts->with.hosts[0] - with);
}

static struct association best_test(const struct facet_counts *counts)
{
	struct association association = { .log_p = 0 };

	for (size_t size = 0; size < SIZES && spans_hosts(counts, size); size++) {
		const double log_p = fisher_log_p(as_hosts(&counts->with, size),
						  as_hosts(&counts->without, size));

		if (log_p < association.log_p)
			association =
				(struct association){ .log_p = log_p, .draws = draw_sizes[size] };
	}

	const double within = fisher_combine(counts->within_log_p, counts->split_hosts);

	return within < association.log_p
		       ? (struct association){ .log_p = within, .draws = INFINITY }
		       : association;
}

static int compare_associations(const void *left, const void *right, void *facets)
{
	const struct association *a = left, *b = right;
	const struct pair *first = pairs_at(facets, a->facet), *second = pairs_at(facets, b->facet);

	/* A workload's name tells more than its program's. */
	return COMPARE(round(a->log_p * 1e6), round(b->log_p * 1e6))
		       ?: COMPARE(g_str_equal(first->name, "image"), g_str_equal(second->name, "image"))
		       ?: pair_compare(first, second);
}

GArray *association_test_run(struct association_test *test, const struct selection *left_out)
{
	GArray *associations = g_array_new(false, false, sizeof(struct association));

	count_facets(test, left_out);
	for (size_t slot = 0; slot < test->slot_facets->len; slot++) {
		if (!is_material(&test->counts[slot]))
			continue;

		struct association association = best_test(&test->counts[slot]);

		association.facet = g_array_index(test->slot_facets, uint32_t, slot);
		association.log_p += test->log_tests;
		if (association.log_p < log(FALSE_ALARM_CHANCE))
			g_array_append_val(associations, association);
	}
	g_array_sort_with_data(associations, compare_associations, (void *)test->facets);
	return associations;
}

/* Most facets of a large fleet are rare ones, such as the paths of temporary files. */
static void assign_slots(struct association_test *test)
{
	FOR_EACH_IN_ARRAY (const struct cohort, cohort, test->cohorts) {
		for (size_t j = 0; j < cohort->facets->count; j++)
			test->slots[cohort->facets->items[j]] += (uint32_t)cohort->rate.examined;
	}
	for (uint32_t facet = 0; facet < pairs_count(test->facets); facet++) {
		const bool is_common = test->slots[facet] >= LEAST_RECORDINGS;

		test->slots[facet] = is_common ? test->slot_facets->len : NO_SLOT;
		if (is_common)
			g_array_append_val(test->slot_facets, facet);
	}
}

struct association_test *association_test_new(const GArray *cohorts, const struct pairs *facets,
					      size_t check_count, size_t *ret_candidates)
{
	struct association_test *test = g_new0(struct association_test, 1);
	size_t hosts = 0, tests = 0;

	for (size_t i = 0; i < cohorts->len; i = cohorts_host_end(cohorts, i))
		hosts++;
	test->has_few_hosts = hosts < FEW_HOSTS;
	test->cohorts = cohorts;
	test->facets = facets;
	test->slots = g_new0(uint32_t, pairs_count(facets) + 1);
	test->slot_facets = g_array_new(false, false, sizeof(uint32_t));
	test->touched = g_array_new(false, false, sizeof(uint32_t));
	assign_slots(test);
	test->counts = g_new(struct facet_counts, test->slot_facets->len + 1);

	*ret_candidates = 0;
	count_facets(test, &(struct selection){ 0 });
	for (size_t slot = 0; slot < test->slot_facets->len; slot++) {
		const unsigned count = count_tests(&test->counts[slot]);

		tests += count;
		*ret_candidates += count > 0;
	}
	test->log_tests = log((double)MAX(tests * check_count, 1));
	return test;
}

void association_test_free(struct association_test *test)
{
	if (!test)
		return;

	g_free(test->slots);
	g_free(test->counts);
	g_array_unref(test->slot_facets);
	g_array_unref(test->touched);
	g_free(test);
}
