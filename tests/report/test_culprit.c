#include <math.h>

#include "builder/dice.h"
#include "report/stats/outliers.h"
#include "support/test.h"

#define HOSTS 200
#define FLEETS 300
#define ATTRIBUTES 6
#define VALUES 6

/* The first two attributes' first values are the ones that can be made guilty. */
#define KERNEL 0
#define RECORDER VALUES

struct plan {
	uint32_t base_percent;
	uint32_t guilty_percent; /* 0 if no facet is guilty */
	uint32_t sickly_percent; /* of hosts, picked at random; these fail half the time */
};

struct tally {
	unsigned any_facet;
	unsigned just_the_guilty;
	unsigned any_host;
};

static void add_host(GArray *cohorts, struct pool *pool, struct dice *dice, const struct plan *plan)
{
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(uint32_t));
	g_autofree char *name = g_strdup_printf("host-%u", cohorts->len);

	for (uint32_t i = 0; i < ATTRIBUTES; i++)
		g_array_append_vals(items, &(uint32_t){ i * VALUES + dice_below(dice, VALUES) }, 1);

	/* Some hosts record a hundred times as much as others. */
	struct cohort cohort = { pool_text(pool, name),
				 pool_list(pool, items),
				 { 0, 2U << dice_below(dice, 8) } };
	uint32_t percent = dice_percent(dice, plan->sickly_percent) ? 50 : plan->base_percent;

	if (list_has(cohort.facets, KERNEL) || list_has(cohort.facets, RECORDER))
		percent = MAX(percent, plan->guilty_percent);
	for (uint64_t i = 0; i < cohort.rate.examined; i++)
		cohort.rate.failed += dice_percent(dice, percent);
	g_array_append_val(cohorts, cohort);
}

static void try_fleet(struct dice *dice, const struct plan *plan, struct tally *tally)
{
	g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
	AUTO(pool) pool = pool_new();
	struct pairs facets;

	pairs_init(&facets);
	for (int i = 0; i < ATTRIBUTES * VALUES; i++)
		pairs_number(&facets, pool_text(pool, (char[]){ (char)('a' + i / VALUES), 0 }),
			     pool_text(pool, (char[]){ (char)('0' + i % VALUES), 0 }));
	while (cohorts->len < HOSTS)
		add_host(cohorts, pool, dice, plan);

	const struct selection named = culprits_choose(cohorts, &facets, 1).selection;
	AUTO(outliers) outliers = outliers_find(cohorts, &facets, &named, 1);

	tally->any_facet += named.count > 0;
	tally->any_host += outliers->hosts->len > 0;
	tally->just_the_guilty += named.count == 2 &&
				  MIN(named.facets[0], named.facets[1]) == KERNEL &&
				  MAX(named.facets[0], named.facets[1]) == RECORDER;
	pairs_done(&facets);
}

static struct tally try_fleets(struct plan plan)
{
	struct dice dice = { 1 };
	struct tally tally = { 0 };

	for (int i = 0; i < FLEETS; i++)
		try_fleet(&dice, &plan, &tally);
	print_message("of %d fleets: a facet in %u, just the guilty two in %u, a host in %u\n",
		      FLEETS, tally.any_facet, tally.just_the_guilty, tally.any_host);
	return tally;
}

TEST(random_defects_are_blamed_on_nothing)
{
	const struct tally tally = try_fleets((struct plan){ .base_percent = 10 });

	assert_in_range(tally.any_facet + tally.any_host, 0, FLEETS / 100);
}

TEST(sickly_hosts_are_not_blamed_on_what_they_happen_to_run)
{
	const struct tally tally =
		try_fleets((struct plan){ .base_percent = 1, .sickly_percent = 10 });

	assert_in_range(tally.any_facet, 0, FLEETS / 100);
	assert_int_equal(tally.any_host, FLEETS);
}

TEST(two_guilty_facets_are_found)
{
	const struct tally tally =
		try_fleets((struct plan){ .base_percent = 2, .guilty_percent = 50 });

	assert_in_range(tally.just_the_guilty, FLEETS - FLEETS / 100, FLEETS);
}

TEST(a_rare_defect_is_found_too)
{
	const struct tally tally = try_fleets((struct plan){ .guilty_percent = 5 });

	assert_in_range(tally.just_the_guilty, FLEETS - FLEETS / 10, FLEETS);
}

static void assert_chance(double log_p, double expected)
{
	assert_true(fabs(exp(log_p) / expected - 1) < 1e-9);
}

/* Fisher's own example: eight cups of tea, which can be sorted in 70 ways. */
TEST(the_exact_test_gives_the_textbook_values)
{
	assert_chance(fisher_log_p((struct rate){ 4, 4 }, (struct rate){ 0, 4 }), 1.0 / 70);
	assert_chance(fisher_log_p((struct rate){ 3, 4 }, (struct rate){ 1, 4 }), 17.0 / 70);
	assert_chance(fisher_combine(log(0.1 * 0.2), 2), 0.02 * (1 - log(0.02)));
}
