/* Whom a drop is blamed on, in many random fleets of each kind. */
#include <glib.h>
#include <math.h>

#include "support/drop_trials.h"
#include "support/test.h"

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

static bool is_between(const struct draw *draw, double from_day, double until_day)
{
	return draw->service == 0 && draw->time * 7 >= from_day && draw->time * 7 < until_day;
}

static double collapses_if(struct draw *draw, bool collapses)
{
	return (collapses ? 20 : 98) + normal(draw->dice);
}

static double low_at_first_too(struct draw *draw)
{
	return collapses_if(draw, is_between(draw, 0, 2) || is_between(draw, 5, 7));
}

static double middling_at_first(struct draw *draw)
{
	return collapses_if(draw, is_between(draw, 6, 7)) - 45 * is_between(draw, 0, 3);
}

static double two_bad_days(struct draw *draw)
{
	return collapses_if(draw, is_between(draw, 2, 4));
}

static double half_recovered(struct draw *draw)
{
	return two_bad_days(draw) - 30 * is_between(draw, 4, 7);
}

static double two_dips(struct draw *draw)
{
	return collapses_if(draw, is_between(draw, 1, 2) || is_between(draw, 4, 5.5));
}

static double rolled_back(struct draw *draw)
{
	const double lag = fixed(draw, draw->host);

	return with_release_if(draw, is_between(draw, 2 + lag, 4.5 + lag / 2));
}

static double noisy_dip(struct draw *draw)
{
	return falls_if(draw, is_between(draw, 2, 4)) - 25 * uniform(draw->dice);
}

static double dip_by_day_and_night(struct draw *draw)
{
	return two_bad_days(draw) - 5 + 4 * sin(2 * G_PI * 7 * draw->time);
}

static double two_long_waves(struct draw *draw)
{
	return 85 + 10 * sin(2 * G_PI * (2 * draw->time + fixed(draw, draw->service))) +
	       normal(draw->dice);
}

static double nightly_batch(struct draw *draw)
{
	return collapses_if(draw, draw->service == 0 && fmod(draw->time * 7, 1) < 0.25);
}

static double poor_service_visits_kernel(struct draw *draw)
{
	if (draw->service == 0)
		draw->kernel = is_between(draw, 2, 4);
	return falls_if(draw, draw->service == 0);
}

static double good_service_pauses(struct draw *draw)
{
	draw->missing = is_between(draw, 2, 4);
	return falls_if(draw, draw->service != 0);
}

TEST(a_drop_is_named_though_the_share_also_rose)
{
	const struct drop_plan plans[] = {
		{ "low at first too", low_at_first_too, 60, 20, "service 0", 5.0 / 7, 0.03 },
		{ "middling at first", middling_at_first, 60, 20, "service 0", 6.0 / 7, 0.03 },
		{ "two bad days", two_bad_days, 60, 20, "service 0", 2.0 / 7, 0.03 },
		{ "half recovered", half_recovered, 60, 20, "service 0", 2.0 / 7, 0.03 },
		{ "two dips", two_dips, 120, 20, "service 0; service 0", 1.0 / 7, 0.03 },
		{ "rolled out and back", rolled_back, 120, 20, "service 0 since release 1", 0.33,
		  0.06 },
		{ "a dip in much noise", noisy_dip, 120, 20, "service 0", 2.0 / 7, 0.04 },
		{ "a dip by day and night", dip_by_day_and_night, 60, 28, "service 0", 2.0 / 7,
		  0.03 },
	};

	try_plans(plans, G_N_ELEMENTS(plans), 90);
}

TEST(a_drop_is_named_with_its_start)
{
	static const char *const release = "service 0 since release 1";
	const struct drop_plan plans[] = {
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
	static const struct drop_plan plans[] = {
		{ "anything from 60% to 100%", anything, 200, 10, "", 0, 0 },
		{ "the same on six hosts", anything, 6, 100, "", 0, 0 },
		{ "rare disasters", rare_disasters, 60, 20, "", 0, 0 },
		{ "unequal hosts come and go", unequal_hosts_come_and_go, 30, 40, "", 0, 0 },
		{ "day and night", day_and_night, 30, 56, "", 0, 0 },
		{ "a new level every three hours", jumps_each_step, 30, 56, "", 0, 0 },
		{ "a poor service changes kernel", poor_service_changes_kernel, 120, 10, "", 0, 0 },
		{ "a good service retires", good_service_retires, 200, 10, "", 0, 0 },
		{ "a recovery", recovery, 60, 20, "", 0, 0 },
		{ "two long waves", two_long_waves, 30, 56, "", 0, 0 },
		{ "a batch every night", nightly_batch, 30, 56, "", 0, 0 },
		{ "a poor service visits a kernel", poor_service_visits_kernel, 120, 20, "", 0, 0 },
		{ "a good service pauses", good_service_pauses, 200, 10, "", 0, 0 },
	};

	try_plans(plans, G_N_ELEMENTS(plans), 99);
}

/* Among seven random levels there is often one large fall, and that is a drop like any other. */
TEST(a_level_that_changes_daily_is_mostly_not_named)
{
	try_plans(&(struct drop_plan){ "a new level every day", jumps_each_day, 30, 56, "", 0, 0 },
		  1, 60);
}
