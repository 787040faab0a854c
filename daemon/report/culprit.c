#include "report/culprit.h"

#include <math.h>
#include <stdlib.h>

/* The surest lead can be a wide one that covers two true culprits, so a few are followed. */
#define STARTS 4

/* An explanation is about as good as another unless the data are a hundred times less likely. */
#define ALIKE_LOG_RATIO 4.6
#define SAME_FIT 1e-6

struct search {
	const GArray *cohorts;
	struct survey *survey;
	double draws;
};

struct weighed {
	double failed;
	double passed;
};

static double log_likelihood(struct weighed part)
{
	const double all = part.failed + part.passed;

	return (part.failed > 0 ? part.failed * log(part.failed / all) : 0) +
	       (part.passed > 0 ? part.passed * log(part.passed / all) : 0);
}

/* How well the selection sorts the recordings. No host weighs more than the survey let it. */
static double fit_of(const struct search *search, const struct selection *selection)
{
	const struct cohort *cohorts = (const void *)search->cohorts->data;
	struct weighed parts[1 << SELECTION_MOST] = { 0 };
	double fit = 0;

	for (size_t i = 0; i < search->cohorts->len;) {
		const size_t end = cohorts_host_end(search->cohorts, i);
		struct rate host = { 0 };

		for (size_t j = i; j < end; j++)
			rate_add(&host, cohorts[j].rate);
		for (const double weight = fmin(1, search->draws / (double)host.examined); i < end;
		     i++) {
			struct weighed *part = &parts[selection_mask(selection, &cohorts[i])];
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
	selection.traits[index] = selection.traits[--selection.count];
	return selection;
}

static void extend(const struct search *search, struct selection *selection)
{
	while (selection->count < SELECTION_MOST) {
		g_autoptr(GArray) leads = survey_leads(search->survey, selection);

		if (leads->len == 0)
			return;
		selection->traits[selection->count++] = g_array_index(leads, struct lead, 0).trait;
	}
}

/*
 * Puts the best lead that the others leave in the place of the trait at `index`. Returns false if
 * they leave none.
 */
static bool review(const struct search *search, struct selection *selection, size_t index,
		   struct culprit *ret)
{
	const struct selection others = without(*selection, index);
	g_autoptr(GArray) found = survey_leads(search->survey, &others);
	const struct lead *leads = (const void *)found->data;
	const size_t count = MIN(found->len, CULPRIT_MOST_ALIKE + 1);
	double fits[CULPRIT_MOST_ALIKE + 1];
	size_t best = 0;

	if (count == 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		selection->traits[index] = leads[i].trait;
		fits[i] = fit_of(search, selection);
		if (fits[i] > fits[best] + SAME_FIT)
			best = i;
	}
	selection->traits[index] = leads[best].trait;
	*ret = (struct culprit){ .lead = leads[best] };
	for (size_t i = 0; i < count; i++)
		if (i != best && fits[i] > fits[best] - ALIKE_LOG_RATIO)
			ret->alike[ret->alike_count++] = leads[i].trait;
	return true;
}

static void prune(const struct search *search, struct selection *selection, struct culprit *named)
{
	for (size_t i = 0; i < selection->count;) {
		if (review(search, selection, i, &named[i])) {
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
		struct rate host = { 0 };

		for (const size_t end = cohorts_host_end(cohorts, i); i < end; i++) {
			const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);

			if ((selection_mask(selection, cohort) != 0) == inside)
				rate_add(&host, cohort->rate);
		}
		rate_add(&side.recordings, host);
		if (g_array_index(cohorts, struct cohort, i - 1).host)
			rate_add(&side.hosts, (struct rate){ host.failed > 0, host.examined > 0 });
	}
	return side;
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return ORDER(b->side.recordings.failed, a->side.recordings.failed)
		       ?: ORDER(a->lead.log_p, b->lead.log_p);
}

static bool is_selected(const struct selection *selection, uint32_t trait)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->traits[i] == trait)
			return true;
	return false;
}

struct culprits culprits_choose(const GArray *cohorts, const struct pairs *traits,
				size_t check_count)
{
	AUTO(survey) survey = survey_new(cohorts, traits, check_count);
	struct culprits culprits = { .candidates = survey_candidates(survey) };
	struct selection best = { 0 };
	g_autoptr(GArray) found = survey_leads(survey, &best);
	const struct lead *leads = (const void *)found->data;
	double best_score = -INFINITY;

	for (size_t i = 0; i < MIN(found->len, STARTS); i++) {
		const struct search search = { cohorts, survey, leads[0].draws };
		struct selection selection = { 1, { leads[i].trait } };
		struct culprit named[SELECTION_MOST];

		if (is_selected(&best, leads[i].trait))
			continue;
		extend(&search, &selection);
		prune(&search, &selection, named);

		const double score =
			fit_of(&search, &selection) - ALIKE_LOG_RATIO * (double)selection.count;

		if (score <= best_score + SAME_FIT)
			continue;
		best_score = score;
		best = selection;
		for (culprits.count = 0; culprits.count < best.count; culprits.count++)
			culprits.named[culprits.count] = named[culprits.count];
	}

	for (size_t i = 0; i < best.count; i++)
		culprits.named[i].side =
			side_of(cohorts, &(struct selection){ 1, { best.traits[i] } }, true);
	qsort(culprits.named, culprits.count, sizeof(culprits.named[0]), compare_culprits);
	culprits.selection = best;
	culprits.rest = side_of(cohorts, &best, false);
	return culprits;
}
