#include "report/stats/culprit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/search.h"

/* The most significant facet can be a broad one that covers two true culprits, so the search is
 * started from each of the first few. */
#define STARTS 4

/* An explanation is about as good as another unless the data are a hundred times less likely. */
#define ALIKE_LOG_RATIO 4.6
#define SAME_FIT 1e-6

/* See is_due_to_few_hosts(). */
#define FEW_HOSTS_MOST 10
#define FEW_HOSTS_ONE_IN 4
#define HEALTHY_CHANCE 0.01

struct facet_search {
	const GArray *cohorts;
	struct association_test *test;
	double draws;
};

struct weighted_counts {
	double failed;
	double passed;
};

static double log_likelihood(struct weighted_counts part)
{
	const double all = part.failed + part.passed;

	return (part.failed > 0 ? part.failed * log(part.failed / all) : 0) +
	       (part.passed > 0 ? part.passed * log(part.passed / all) : 0);
}

/* How well the selection separates failing from passing recordings. A host counts for no more
 * recordings than it did in the association test. */
static double log_likelihood_of(const struct facet_search *search,
				const struct selection *selection)
{
	const struct cohort *cohorts = (const void *)search->cohorts->data;
	struct weighted_counts parts[1 << SELECTION_MOST] = { 0 };
	double fit = 0;

	for (size_t i = 0; i < search->cohorts->len;) {
		const size_t end = cohorts_host_end(search->cohorts, i);
		struct rate host = { 0 };

		for (size_t j = i; j < end; j++)
			rate_add(&host, cohorts[j].rate);
		for (const double weight = fmin(1, search->draws / (double)host.examined); i < end;
		     i++) {
			struct weighted_counts *part =
				&parts[selection_mask(selection, &cohorts[i])];
			const struct rate rate = cohorts[i].rate;

			part->failed += weight * (double)rate.failed;
			part->passed += weight * (double)(rate.examined - rate.failed);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		fit += log_likelihood(parts[i]);
	return fit;
}

static struct selection without(struct selection selection, size_t index)
{
	selection.facets[index] = selection.facets[--selection.count];
	return selection;
}

static void extend(const struct facet_search *search, struct selection *selection)
{
	while (selection->count < SELECTION_MOST) {
		g_autoptr(GArray) associations = association_test_run(search->test, selection);

		if (associations->len == 0)
			return;
		selection->facets[selection->count++] =
			g_array_index(associations, struct association, 0).facet;
	}
}

/*
 * Replaces the facet at `index` with the best one that is significant once the rest of the
 * selection is left out. Returns false if none is.
 */
static bool reselect(const struct facet_search *search, struct selection *selection, size_t index,
		     struct culprit_facet *ret)
{
	const struct selection others = without(*selection, index);
	g_autoptr(GArray) found = association_test_run(search->test, &others);
	const struct association *associations = (const void *)found->data;
	const size_t count = MIN(found->len, CULPRIT_MOST_ALIKE + 1);
	double fits[CULPRIT_MOST_ALIKE + 1];
	size_t best = 0;

	if (count == 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		selection->facets[index] = associations[i].facet;
		fits[i] = log_likelihood_of(search, selection);
		if (fits[i] > fits[best] + SAME_FIT)
			best = i;
	}
	selection->facets[index] = associations[best].facet;
	*ret = (struct culprit_facet){ .association = associations[best] };
	for (size_t i = 0; i < count; i++)
		if (i != best && fits[i] > fits[best] - ALIKE_LOG_RATIO)
			ret->alike[ret->alike_count++] = associations[i].facet;
	return true;
}

static void prune(const struct facet_search *search, struct selection *selection,
		  struct culprit_facet *named)
{
	for (size_t i = 0; i < selection->count;) {
		if (reselect(search, selection, i, &named[i])) {
			i++;
		} else {
			*selection = without(*selection, i);
			i = 0;
		}
	}
}

static struct side side_of(const GArray *cohorts, const struct selection *selection, bool inside)
{
	struct side side = { 0 };

	for (size_t i = 0; i < cohorts->len;) {
		const struct rate host = cohorts_next_host(cohorts, &i, selection, inside);

		rate_add(&side.recordings, host);
		if (cohort_at(cohorts, i - 1)->host)
			rate_add(&side.hosts, (struct rate){ host.failed > 0, host.examined > 0 });
	}
	return side;
}

/*
 * Whether a facet owes its failures to a few hosts that fail most of the time, while its many other
 * hosts are as healthy as the `rest`. Those few are the better answer, and outliers_find() gives
 * it.
 */
static bool is_due_to_few_hosts(const GArray *cohorts, uint32_t facet, struct rate rest)
{
	struct rate healthy = { 0 };
	size_t hosts = 0, failing_hosts = 0;

	for (size_t i = 0; i < cohorts->len;) {
		const char *name = cohort_at(cohorts, i)->host;
		const struct rate host =
			cohorts_next_host(cohorts, &i, &(struct selection){ 1, { facet } }, true);

		hosts += host.examined > 0;
		if (name && host.failed >= 2 && 2 * host.failed >= host.examined)
			failing_hosts++;
		else
			rate_add(&healthy, host);
	}
	return failing_hosts > 0 &&
	       failing_hosts <= MIN(FEW_HOSTS_MOST, hosts / FEW_HOSTS_ONE_IN) &&
	       fisher_log_p(healthy, rest) > log(HEALTHY_CHANCE);
}

static void leave_few_hosts_to_outliers(const GArray *cohorts, struct culprits *culprits)
{
	struct selection *selection = &culprits->selection;
	const struct rate rest = side_of(cohorts, selection, false).recordings;

	for (size_t i = selection->count; i-- > 0;) {
		if (!is_due_to_few_hosts(cohorts, selection->facets[i], rest))
			continue;
		*selection = without(*selection, i);
		culprits->named[i] = culprits->named[selection->count];
	}
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit_facet *a = left, *b = right;

	return COMPARE(b->side.recordings.failed, a->side.recordings.failed)
		       ?: COMPARE(a->association.log_p, b->association.log_p);
}

static bool is_selected(const struct selection *selection, uint32_t facet)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->facets[i] == facet)
			return true;
	return false;
}

struct culprits culprits_choose(const GArray *cohorts, const struct pairs *facets,
				size_t check_count)
{
	struct culprits culprits = { 0 };
	AUTO(association_test)
	test = association_test_new(cohorts, facets, check_count, &culprits.candidates);
	struct selection best = { 0 };
	g_autoptr(GArray) found = association_test_run(test, &best);
	const struct association *associations = (const void *)found->data;
	double best_score = -INFINITY;

	for (size_t i = 0; i < MIN(found->len, STARTS); i++) {
		const struct facet_search search = { cohorts, test, associations[0].draws };
		struct selection selection = { 1, { associations[i].facet } };
		struct culprit_facet named[SELECTION_MOST];

		if (is_selected(&best, associations[i].facet))
			continue;
		extend(&search, &selection);
		prune(&search, &selection, named);

		const double score = log_likelihood_of(&search, &selection) -
				     ALIKE_LOG_RATIO * (double)selection.count;

		if (score <= best_score + SAME_FIT)
			continue;
		best_score = score;
		best = selection;
		memcpy(culprits.named, named, best.count * sizeof(named[0]));
	}

	culprits.selection = best;
	leave_few_hosts_to_outliers(cohorts, &culprits);
	for (size_t i = 0; i < culprits.selection.count; i++)
		culprits.named[i].side = side_of(
			cohorts, &(struct selection){ 1, { culprits.selection.facets[i] } }, true);
	qsort(culprits.named, culprits.selection.count, sizeof(culprits.named[0]),
	      compare_culprits);
	culprits.rest = side_of(cohorts, &culprits.selection, false);
	return culprits;
}
