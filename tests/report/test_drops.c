/* Whom a drop is blamed on, in many random fleets of each kind. */
#include <math.h>

#include "builder/dice.h"
#include "report/stats/drops.h"
#include "report/stats/onset.h"
#include "support/test.h"

#define FLEETS 8
#define SERVICES 6
#define KERNELS 4
#define STEPS 56
#define STEP_USEC (3 * (uint64_t)G_TIME_SPAN_HOUR)
#define WEEK_USEC (STEPS * STEP_USEC)

/* What the model is told about a recording, and may change. Times run from 0 to 1. */
struct draw {
	struct dice *dice;
	uint64_t fleet; /* a seed, for what has to be the same in all of a fleet's recordings */
	double time;
	unsigned host;
	unsigned service;
	unsigned kernel;
	unsigned release;
	bool missing;
};

/* Returns the recording's share in percent. */
typedef double model(struct draw *draw);

struct plan {
	const char *title;
	model *model;
	unsigned hosts;
	unsigned rounds;
	const char *expected; /* the drops, as describe() writes them */
	double start; /* when the first of them should be said to begin, if there is one */
	double start_tolerance;
};

static double uniform(struct dice *dice)
{
	return dice_below(dice, 1000000) / 1e6;
}

static double normal(struct dice *dice)
{
	return sqrt(-2 * log(1 - uniform(dice))) * cos(2 * G_PI * uniform(dice));
}

/* From 0 to 1, and the same whenever a fleet asks with the same key. */
static double fixed(const struct draw *draw, unsigned key)
{
	struct dice dice = { draw->fleet * 1000003 + key };

	return uniform(&dice);
}

static double falls_if(struct draw *draw, bool falls)
{
	return (falls ? 70 : 99) + normal(draw->dice);
}

static double with_release_if(struct draw *draw, bool has_it)
{
	draw->release += has_it;
	return falls_if(draw, has_it);
}

static double bad_release(struct draw *draw)
{
	return with_release_if(draw, draw->service == 0 && draw->time >= 0.5);
}

static double no_release(struct draw *draw)
{
	return falls_if(draw, draw->service == 0 && draw->time >= 0.5);
}

static double noisy_release(struct draw *draw)
{
	return bad_release(draw) - 25 * uniform(draw->dice) - 6 * draw->service;
}

static double slight_fall(struct draw *draw)
{
	return 99 - 5 * (draw->service == 0 && draw->time >= 0.5) + normal(draw->dice) / 2;
}

static double last_hours(struct draw *draw)
{
	return with_release_if(draw, draw->service == 0 && draw->time >= 0.94);
}

static double slow_rollout(struct draw *draw)
{
	return with_release_if(draw, draw->service == 0 &&
					     draw->time >= 0.4 + 0.3 * fixed(draw, draw->host));
}

static double slow_decay(struct draw *draw)
{
	return 99 - (draw->service == 0 ? 29 * draw->time : 0) + normal(draw->dice);
}

static double two_bad_releases(struct draw *draw)
{
	draw->release = draw->service > 0 ? 0 : (unsigned)(draw->time * 3);
	return 99 - 15.0 * draw->release + normal(draw->dice);
}

static double release_by_day_and_night(struct draw *draw)
{
	return bad_release(draw) - 5 + 4 * sin(2 * G_PI * 7 * draw->time);
}

/* A random walk of about a point in three hours. */
static double drift(const struct draw *draw)
{
	double sum = 0;

	for (unsigned step = 0; step < draw->time * STEPS; step++)
		sum += 3 * fixed(draw, step * SERVICES + draw->service) - 1.5;
	return sum - 15;
}

static double release_under_drift(struct draw *draw)
{
	return bad_release(draw) + (draw->service == 0 ? drift(draw) : 0);
}

static double canary_first(struct draw *draw)
{
	return with_release_if(draw, draw->service == 0 && (draw->time >= 0.5 || draw->host == 0));
}

static double daily_releases(struct draw *draw)
{
	draw->release = (unsigned)(draw->time * 8);
	return no_release(draw);
}

static double new_hosts(struct draw *draw)
{
	draw->host += draw->time >= 0.5 ? 1000 : 0;
	return bad_release(draw);
}

static double shared_hosts(struct draw *draw)
{
	draw->service = dice_below(draw->dice, SERVICES);
	return bad_release(draw) - 8 * draw->service;
}

static double three_services(struct draw *draw)
{
	return falls_if(draw, draw->service < 3 && draw->time >= 0.5);
}

static double two_hosts(struct draw *draw)
{
	return falls_if(draw, draw->host < 2 && draw->time >= 0.5);
}

static double bad_kernel(struct draw *draw)
{
	const bool upgraded = draw->host % 7 < 2 && draw->time >= 0.5;

	draw->kernel = upgraded ? KERNELS : draw->kernel;
	return falls_if(draw, upgraded);
}

static double anything(struct draw *draw)
{
	draw->release += draw->time >= 0.5;
	return 60 + 40 * uniform(draw->dice);
}

static double rare_disasters(struct draw *draw)
{
	return dice_percent(draw->dice, 4) ? 30 * uniform(draw->dice) : 99 + normal(draw->dice) / 3;
}

static double unequal_hosts_come_and_go(struct draw *draw)
{
	draw->host += 1000 * (unsigned)(draw->time * 3 + fixed(draw, draw->host + 9000));
	return 60 + 38 * fixed(draw, draw->host) + normal(draw->dice);
}

static double day_and_night(struct draw *draw)
{
	return 85 + 10 * sin(2 * G_PI * (7 * draw->time + fixed(draw, draw->service))) +
	       normal(draw->dice);
}

static double jumps_each_step(struct draw *draw)
{
	return 70 + 28 * fixed(draw, (unsigned)(draw->time * STEPS) * SERVICES + draw->service) +
	       normal(draw->dice);
}

static double jumps_each_day(struct draw *draw)
{
	return 70 + 28 * fixed(draw, (unsigned)(draw->time * 7) * SERVICES + draw->service) +
	       normal(draw->dice);
}

static double poor_service_changes_kernel(struct draw *draw)
{
	if (draw->service == 0)
		draw->kernel = draw->time >= 0.5;
	return falls_if(draw, draw->service == 0);
}

static double good_service_retires(struct draw *draw)
{
	draw->missing = draw->service == 0 && draw->time >= 0.5;
	return falls_if(draw, draw->service != 0);
}

static double recovery(struct draw *draw)
{
	return falls_if(draw, draw->service == 0 && draw->time < 0.5);
}

struct test_fleet {
	struct pool *pool;
	struct pairs traits;
	GArray *items;
};

static const char *add_trait(struct test_fleet *fleet, const char *attribute, unsigned number)
{
	char digits[16];

	g_snprintf(digits, sizeof(digits), "%u", number);

	const char *value = pool_text(fleet->pool, digits);
	const uint32_t trait =
		pairs_number(&fleet->traits, pool_text(fleet->pool, attribute), value);

	g_array_append_val(fleet->items, trait);
	return value;
}

struct test_recording {
	const char *host;
	const struct list *traits;
	uint64_t usec;
	double percent;
};

static int compare_hosts(const void *left, const void *right)
{
	return g_strcmp0(((const struct test_recording *)left)->host,
			 ((const struct test_recording *)right)->host);
}

static GArray *simulate(struct test_fleet *fleet, const struct plan *plan, uint64_t seed)
{
	GArray *recordings = g_array_new(false, false, sizeof(struct test_recording));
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

			const struct test_recording recording = {
				name, pool_list(fleet->pool, fleet->items),
				(uint64_t)(draw.time * (double)WEEK_USEC), CLAMP(percent, 0, 100)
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
		const struct pair **traits = (const struct pair **)drop->traits->pdata;
		GString *text = g_string_new(drop->traits->len ? traits[0]->name : "all");
		struct onset onset;

		assert_true(onset_find(slices, drop->members, &onset));
		for (size_t j = 0; j < drop->traits->len; j++)
			g_string_append_printf(text, " %s", traits[j]->value);
		if (onset.since)
			g_string_append_printf(text, " since %s %s", onset.since->name,
					       onset.since->value);
		g_ptr_array_add(texts, g_string_free(text, false));
		*ret_start = (double)onset.usec / (double)WEEK_USEC;
	}
	g_ptr_array_sort(texts, compare_texts);
	return g_strjoinv("; ", (char **)texts->pdata);
}

static bool is_answered_well(const struct plan *plan, uint64_t seed)
{
	static const struct timeline week = { 0, WEEK_USEC - 1, 0, STEP_USEC, STEPS };
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(uint32_t));
	AUTO(pool) pool = pool_new();
	struct test_fleet fleet = { .pool = pool, .items = items };
	double start = plan->start;

	pairs_init(&fleet.traits);

	g_autoptr(GArray) recordings = simulate(&fleet, plan, seed);
	AUTO(slices) slices = slices_new(&week, &fleet.traits);

	for (size_t i = 0; i < recordings->len; i++) {
		const struct test_recording *recording =
			&g_array_index(recordings, struct test_recording, i);

		slices_observe(slices, recording->host, recording->traits, recording->usec,
			       (uint16_t)(recording->percent * 100));
	}
	slices_cut(slices);

	g_autofree char *answer = describe(slices, &start);
	const bool is_right = g_str_equal(answer, plan->expected) &&
			      fabs(start - plan->start) <= plan->start_tolerance;

	if (!is_right)
		print_message("  seed %u: \"%s\" at %.3f\n", (unsigned)seed, answer, start);
	pairs_done(&fleet.traits);
	return is_right;
}

/* FLEETS in the environment asks for more of them. */
static void try_plans(const struct plan *plans, size_t count, unsigned least_percent)
{
	const unsigned fleets =
		(unsigned)g_ascii_strtoull(g_getenv("FLEETS") ?: "", NULL, 10) ?: FLEETS;
	bool all_well = true;

	for (const struct plan *plan = plans; plan < plans + count; plan++) {
		unsigned right = 0;

		for (uint64_t seed = 1; seed <= fleets; seed++)
			right += is_answered_well(plan, seed);
		print_message("%s: right in %u of %u fleets\n", plan->title, right, fleets);
		all_well &= right * 100 >= fleets * least_percent;
	}
	assert_true(all_well);
}

TEST(a_drop_is_named_with_its_start)
{
	static const char *const release = "service 0 since release 1";
	const struct plan plans[] = {
		{ "a bad release", bad_release, 200, 10, release, 0.5, 0.02 },
		{ "two recordings a host", bad_release, 200, 2, release, 0.5, 0.1 },
		{ "two hosts a service", bad_release, 12, 40, release, 0.5, 0.03 },
		{ "no release label", no_release, 60, 20, "service 0", 0.5, 0.03 },
		{ "much noise", noisy_release, 60, 20, release, 0.5, 0.04 },
		{ "five points", slight_fall, 60, 20, "service 0", 0.5, 0.03 },
		{ "the last ten hours", last_hours, 200, 14, release, 0.94, 0.02 },
		{ "a rollout over two days", slow_rollout, 120, 14, release, 0.48, 0.08 },
		{ "a slow decay all week", slow_decay, 60, 20, "service 0", 0.1, 0.15 },
		{ "two bad releases", two_bad_releases, 60, 20, release, 0.33, 0.05 },
		{ "by day and night", release_by_day_and_night, 60, 28, release, 0.5, 0.03 },
		{ "under a drift", release_under_drift, 30, 56, release, 0.5, 0.03 },
		{ "a canary all week", canary_first, 120, 10, release, 0.5, 0.03 },
		{ "a release every day", daily_releases, 60, 20, "service 0 since release 4", 0.5,
		  0.03 },
		{ "a release on new hosts", new_hosts, 200, 6, release, 0.5, 0.03 },
		{ "hosts that run every service", shared_hosts, 100, 14, release, 0.5, 0.03 },
		{ "three services", three_services, 60, 20, "service 0; service 1; service 2", 0.5,
		  0.03 },
		{ "two hosts", two_hosts, 30, 56, "host 0 1", 0.5, 0.03 },
		{ "a bad kernel", bad_kernel, 126, 10, "all since kernel 4", 0.5, 0.03 },
	};

	try_plans(plans, G_N_ELEMENTS(plans), 95);
}

TEST(nothing_is_named_when_nothing_got_worse)
{
	static const struct plan plans[] = {
		{ "anything from 60% to 100%", anything, 200, 10, "", 0, 0 },
		{ "the same on six hosts", anything, 6, 100, "", 0, 0 },
		{ "rare disasters", rare_disasters, 60, 20, "", 0, 0 },
		{ "unequal hosts come and go", unequal_hosts_come_and_go, 30, 40, "", 0, 0 },
		{ "day and night", day_and_night, 30, 56, "", 0, 0 },
		{ "a new level every three hours", jumps_each_step, 30, 56, "", 0, 0 },
		{ "a poor service changes kernel", poor_service_changes_kernel, 120, 10, "", 0, 0 },
		{ "a good service retires", good_service_retires, 200, 10, "", 0, 0 },
		{ "a recovery", recovery, 60, 20, "", 0, 0 },
	};

	try_plans(plans, G_N_ELEMENTS(plans), 99);
}

/* Seven random levels sometimes start high and end low, and that is a drop like any other. */
TEST(a_level_that_changes_daily_is_seldom_named)
{
	try_plans(&(struct plan){ "a new level every day", jumps_each_day, 30, 56, "", 0, 0 }, 1,
		  75);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drop_is_named_with_its_start),
		cmocka_unit_test(nothing_is_named_when_nothing_got_worse),
		cmocka_unit_test(a_level_that_changes_daily_is_seldom_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
