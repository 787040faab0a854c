#include "support/drop_trials.h"

#include <math.h>

#include "report/stats/drops.h"
#include "report/stats/onset.h"
#include "support/test.h"

#define FLEETS 8
#define STEP_USEC (3 * (uint64_t)G_TIME_SPAN_HOUR)
#define WEEK_USEC (STEPS * STEP_USEC)

struct test_fleet {
	struct pool *pool;
	struct pairs facets;
	GArray *items;
};

static const char *add_trait(struct test_fleet *fleet, const char *attribute, unsigned number)
{
	char digits[16];

	g_snprintf(digits, sizeof(digits), "%u", number);

	const char *value = pool_text(fleet->pool, digits);
	const uint32_t trait =
		pairs_number(&fleet->facets, pool_text(fleet->pool, attribute), value);

	g_array_append_val(fleet->items, trait);
	return value;
}

static int compare_hosts(const void *left, const void *right)
{
	return g_strcmp0(((const struct observation *)left)->host,
			 ((const struct observation *)right)->host);
}

static GArray *simulate(struct test_fleet *fleet, const struct drop_plan *plan, uint64_t seed)
{
	GArray *recordings = g_array_new(false, false, sizeof(struct observation));
	struct dice dice = { seed };

	for (unsigned host = 0; host < plan->hosts; host++) {
		const unsigned kernel = dice_below(&dice, KERNELS);

		for (unsigned round = 0; round < plan->rounds; round++) {
			struct draw draw = { &dice,
					     seed,
					     (round + uniform(&dice)) / plan->rounds,
					     host,
					     host % SERVICES,
					     kernel,
					     0,
					     false };
			const double percent = plan->model(&draw);

			if (draw.missing)
				continue;

			const char *name = add_trait(fleet, "host", draw.host);

			add_trait(fleet, "service", draw.service);
			add_trait(fleet, "kernel", draw.kernel);
			add_trait(fleet, "release", draw.release);
			add_trait(fleet, "image", dice_below(&dice, 3));

			const struct observation recording = {
				.host = name,
				.facets = pool_list(fleet->pool, fleet->items),
				.usec = (uint64_t)(draw.time * (double)WEEK_USEC),
				.hundredths = (uint16_t)(CLAMP(percent, 0, 100) * 100),
			};

			g_array_append_val(recordings, recording);
		}
	}
	g_array_sort(recordings, compare_hosts);
	return recordings;
}

static int compare_texts(const void *left, const void *right)
{
	return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

/* Such as "service 0 since release 1; host 3 4", sorted. */
static char *describe(const struct slices *slices, double *ret_start)
{
	g_autoptr(GPtrArray) drops = drops_find(slices);
	g_autoptr(GPtrArray) texts = g_ptr_array_new_null_terminated(1, g_free, true);

	for (size_t i = 0; i < drops->len; i++) {
		const struct drop *drop = drops->pdata[i];
		const struct pair **facets = (const struct pair **)drop->facets->pdata;
		GString *text = g_string_new(facets[0] ? facets[0]->name : "all");
		struct onset onset;

		assert_true(onset_find(slices, drop->members, &onset));
		for (size_t j = 0; facets[0] && j < drop->facets->len; j++)
			g_string_append_printf(text, " %s", facets[j]->value);
		if (onset.since)
			g_string_append_printf(text, " since %s %s", onset.since->name,
					       onset.since->value);
		g_ptr_array_add(texts, g_string_free(text, false));
		*ret_start = (double)onset.usec / (double)WEEK_USEC;
	}
	g_ptr_array_sort(texts, compare_texts);
	return g_strjoinv("; ", (char **)texts->pdata);
}

static bool is_answered_well(const struct drop_plan *plan, uint64_t seed)
{
	static const struct timeline week = { 0, WEEK_USEC - 1, 0, STEP_USEC, STEPS };
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(uint32_t));
	AUTO(pool) pool = pool_new();
	struct test_fleet fleet = { .pool = pool, .items = items };
	double start = plan->start;

	pairs_init(&fleet.facets);

	g_autoptr(GArray) recordings = simulate(&fleet, plan, seed);
	AUTO(slices) slices = slices_new(&week, &fleet.facets);

	for (size_t i = 0; i < recordings->len; i++)
		slices_observe(slices, g_array_index(recordings, struct observation, i));
	slices_cut(slices);

	g_autofree char *answer = describe(slices, &start);
	const bool is_right = g_str_equal(answer, plan->expected) &&
			      fabs(start - plan->start) <= plan->start_tolerance;

	if (!is_right)
		print_message("  seed %u: \"%s\" at %.3f\n", (unsigned)seed, answer, start);
	pairs_done(&fleet.facets);
	return is_right;
}

void try_plans(const struct drop_plan *plans, size_t count, unsigned least_percent)
{
	const unsigned fleets =
		(unsigned)g_ascii_strtoull(g_getenv("FLEETS") ?: "", NULL, 10) ?: FLEETS;
	bool all_well = true;

	for (const struct drop_plan *plan = plans; plan < plans + count; plan++) {
		unsigned right = 0;

		for (uint64_t seed = 1; seed <= fleets; seed++)
			right += is_answered_well(plan, seed);
		print_message("%s: right in %u of %u fleets\n", plan->title, right, fleets);
		all_well &= right * 100 >= fleets * least_percent;
	}
	assert_true(all_well);
}
