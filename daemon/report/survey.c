#include "report/survey.h"

#include <math.h>
#include <string.h>

/* The chance that a report on a fleet with random defects names anything at all. */
#define FALSE_ALARM_CHANCE 0.01
#define LEAST_ODDS_RATIO 2
#define LEAST_RECORDINGS 3
#define HANDFUL_OF_HOSTS 20
#define NO_SLOT UINT32_MAX

static const unsigned draw_sizes[] = { 1, 3, 9, 27, 81 };
#define SIZES G_N_ELEMENTS(draw_sizes)

struct scores {
	double sum[SIZES];
	int32_t hosts[SIZES];
};

struct evidence {
	struct rate on_host; /* while that host is being read */
	struct scores with;
	struct scores without; /* as a difference from the scores of whole hosts */
	double within_log_p;
	unsigned split_hosts; /* that have recordings on both sides */
};

struct survey {
	const GArray *cohorts;
	const struct pairs *traits;
	uint32_t *slots; /* for each trait, its place in the next two */
	GArray *slot_traits;
	struct evidence *evidence;
	GArray *touched; /* the slots that the current host has */
	struct scores whole;
	bool is_handful;
	size_t candidates;
	double log_tests;
};

unsigned selection_mask(const struct selection *selection, const struct cohort *cohort)
{
	unsigned mask = 0;

	for (size_t i = 0; i < selection->count; i++)
		mask |= (unsigned)list_has(cohort->traits, selection->traits[i]) << i;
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

static void tally_cohort(struct survey *survey, const struct cohort *cohort)
{
	for (size_t i = 0; i < cohort->traits->count; i++) {
		const uint32_t slot = survey->slots[cohort->traits->items[i]];

		if (slot == NO_SLOT)
			continue;
		if (survey->evidence[slot].on_host.examined == 0)
			g_array_append_val(survey->touched, slot);
		rate_add(&survey->evidence[slot].on_host, cohort->rate);
	}
}

static void close_host(struct survey *survey, struct rate host)
{
	const struct scores whole = scores_of(host);

	scores_add(&survey->whole, whole, 1);
	for (size_t i = 0; i < survey->touched->len; i++) {
		struct evidence *evidence =
			&survey->evidence[g_array_index(survey->touched, uint32_t, i)];
		const struct rate with = evidence->on_host, without = rate_less(host, with);

		evidence->on_host = (struct rate){ 0 };
		scores_add(&evidence->with, without.examined ? scores_of(with) : whole, 1);
		scores_add(&evidence->without, whole, -1);
		if (without.examined == 0)
			continue;
		scores_add(&evidence->without, scores_of(without), 1);
		if (survey->is_handful) {
			evidence->within_log_p += fisher_log_p(with, without);
			evidence->split_hosts++;
		}
	}
	g_array_set_size(survey->touched, 0);
}

static void gather(struct survey *survey, const struct selection *left_out)
{
	memset(survey->evidence, 0, survey->slot_traits->len * sizeof(struct evidence));
	survey->whole = (struct scores){ 0 };
	for (size_t i = 0; i < survey->cohorts->len;) {
		struct rate host = { 0 };

		for (const size_t end = cohorts_host_end(survey->cohorts, i); i < end; i++) {
			const struct cohort *cohort =
				&g_array_index(survey->cohorts, struct cohort, i);

			if (selection_mask(left_out, cohort) == 0) {
				tally_cohort(survey, cohort);
				rate_add(&host, cohort->rate);
			}
		}
		close_host(survey, host);
	}
	for (size_t slot = 0; slot < survey->slot_traits->len; slot++)
		scores_add(&survey->evidence[slot].without, survey->whole, 1);
}

static bool spans_hosts(const struct evidence *evidence, size_t size)
{
	return evidence->with.hosts[size] >= 2 && evidence->without.hosts[size] >= 2;
}

static unsigned count_tests(const struct evidence *evidence)
{
	unsigned tests = evidence->split_hosts > 0;

	for (size_t size = 0; size < SIZES; size++)
		tests += spans_hosts(evidence, size);
	return tests;
}

static struct rate as_hosts(const struct scores *scores, size_t size)
{
	/* The nudge keeps the order in which halves were summed from deciding how they round. */
	return (struct rate){ (uint64_t)lround(fmax(scores->sum[size] + 1e-6, 0)),
			      (uint64_t)scores->hosts[size] };
}

/* Among enough hosts, a difference too small to act on is significant too. */
static bool is_material(const struct evidence *evidence)
{
	const double with = evidence->with.sum[0], without = evidence->without.sum[0];

	return with * (evidence->without.hosts[0] - without) >=
	       LEAST_ODDS_RATIO * without * (evidence->with.hosts[0] - with);
}

static struct lead best_test(const struct evidence *evidence)
{
	struct lead lead = { .log_p = 0 };

	for (size_t size = 0; size < SIZES && spans_hosts(evidence, size); size++) {
		const double log_p = fisher_log_p(as_hosts(&evidence->with, size),
						  as_hosts(&evidence->without, size));

		if (log_p < lead.log_p)
			lead = (struct lead){ .log_p = log_p, .draws = draw_sizes[size] };
	}

	const double within = fisher_combine(evidence->within_log_p, evidence->split_hosts);

	return within < lead.log_p ? (struct lead){ .log_p = within, .draws = INFINITY } : lead;
}

static int compare_leads(const void *left, const void *right, void *traits)
{
	const struct lead *a = left, *b = right;

	return ORDER(round(a->log_p * 1e6), round(b->log_p * 1e6))
		       ?: pair_compare(pairs_at(traits, a->trait), pairs_at(traits, b->trait));
}

GArray *survey_leads(struct survey *survey, const struct selection *left_out)
{
	GArray *leads = g_array_new(false, false, sizeof(struct lead));

	gather(survey, left_out);
	for (size_t slot = 0; slot < survey->slot_traits->len; slot++) {
		if (!is_material(&survey->evidence[slot]))
			continue;

		struct lead lead = best_test(&survey->evidence[slot]);

		lead.trait = g_array_index(survey->slot_traits, uint32_t, slot);
		lead.log_p += survey->log_tests;
		if (lead.log_p < log(FALSE_ALARM_CHANCE))
			g_array_append_val(leads, lead);
	}
	g_array_sort_with_data(leads, compare_leads, (void *)survey->traits);
	return leads;
}

/* Most traits of a large fleet are rare ones, such as the paths of temporary files. */
static void assign_slots(struct survey *survey)
{
	for (size_t i = 0; i < survey->cohorts->len; i++) {
		const struct cohort *cohort = &g_array_index(survey->cohorts, struct cohort, i);

		for (size_t j = 0; j < cohort->traits->count; j++)
			survey->slots[cohort->traits->items[j]] += (uint32_t)cohort->rate.examined;
	}
	for (uint32_t trait = 0; trait < pairs_count(survey->traits); trait++) {
		const bool is_common = survey->slots[trait] >= LEAST_RECORDINGS;

		survey->slots[trait] = is_common ? survey->slot_traits->len : NO_SLOT;
		if (is_common)
			g_array_append_val(survey->slot_traits, trait);
	}
}

struct survey *survey_new(const GArray *cohorts, const struct pairs *traits, size_t check_count)
{
	struct survey *survey = g_new0(struct survey, 1);
	size_t hosts = 0, tests = 0;

	for (size_t i = 0; i < cohorts->len; i = cohorts_host_end(cohorts, i))
		hosts++;
	survey->is_handful = hosts < HANDFUL_OF_HOSTS;
	survey->cohorts = cohorts;
	survey->traits = traits;
	survey->slots = g_new0(uint32_t, pairs_count(traits) + 1);
	survey->slot_traits = g_array_new(false, false, sizeof(uint32_t));
	survey->touched = g_array_new(false, false, sizeof(uint32_t));
	assign_slots(survey);
	survey->evidence = g_new(struct evidence, survey->slot_traits->len + 1);

	gather(survey, &(struct selection){ 0 });
	for (size_t slot = 0; slot < survey->slot_traits->len; slot++) {
		const unsigned count = count_tests(&survey->evidence[slot]);

		tests += count;
		survey->candidates += count > 0;
	}
	survey->log_tests = log((double)MAX(tests * check_count, 1));
	return survey;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;

	g_free(survey->slots);
	g_free(survey->evidence);
	g_array_unref(survey->slot_traits);
	g_array_unref(survey->touched);
	g_free(survey);
}

size_t survey_candidates(const struct survey *survey)
{
	return survey->candidates;
}
