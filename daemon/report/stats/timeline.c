#include "report/stats/timeline.h"

#include <math.h>

#include "base/each.h"

#define FALSE_ALARM_CHANCE 0.01
#define LEAST_ODDS_RATIO 1.5

static const unsigned step_minutes[] = { 1, 5, 15, 30, 60, 3 * 60, 6 * 60, 12 * 60, 24 * 60 };

static uint64_t step_usec(size_t choice)
{
	if (choice < G_N_ELEMENTS(step_minutes))
		return step_minutes[choice] * (uint64_t)G_TIME_SPAN_MINUTE;
	return 7 * (uint64_t)G_TIME_SPAN_DAY << (choice - G_N_ELEMENTS(step_minutes));
}

struct timeline timeline_of(const struct fleet *fleet)
{
	struct timeline timeline = { .step_usec = step_usec(0) };

	if (fleet->recordings->len == 0)
		return timeline;

	timeline.first_usec = UINT64_MAX;
	for (size_t i = 0; i < fleet->recordings->len; i++) {
		const uint64_t usec = recording_usec(fleet, fleet->recordings->pdata[i]);

		timeline.first_usec = MIN(timeline.first_usec, usec);
		timeline.last_usec = MAX(timeline.last_usec, usec);
	}
	for (size_t choice = 0;; choice++) {
		timeline.step_usec = step_usec(choice);
		timeline.start_usec = timeline.first_usec / timeline.step_usec * timeline.step_usec;
		timeline.step_count = timeline_step(&timeline, timeline.last_usec) + 1;
		if (timeline.step_count <= TIMELINE_MOST_STEPS)
			return timeline;
	}
}

static void put_start(const struct timeline *timeline, size_t step, const char *key,
		      json_object *object)
{
	/* encode_time() takes 0 for unknown. */
	encode_time(object, key, MAX(timeline_usec(timeline, step), 1));
}

void timeline_describe(const struct timeline *timeline, const struct fleet *fleet,
		       json_object *report)
{
	uint64_t counts[TIMELINE_MOST_STEPS][STATUS_COUNT] = { 0 }, totals[STATUS_COUNT] = { 0 };

	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		counts[timeline_step(timeline, recording_usec(fleet, recording))]
		      [recording->whole.status]++;
		totals[recording->whole.status]++;
	}
	tree_put_statuses(report, encode_object(report, "verdicts"), totals);
	encode_count(report, "step_seconds", timeline->step_usec / G_USEC_PER_SEC);

	json_object *steps = encode_array(report, "timeline");

	for (size_t i = 0; i < timeline->step_count; i++) {
		json_object *step = encode_append_object(steps);

		put_start(timeline, i, "start", step);
		tree_put_statuses(step, step, counts[i]);
	}
}

struct change {
	size_t step; /* the first one after it */
	struct rate before;
	struct rate after;
	double log_p;
};

static double rise_log_p(struct rate from, struct rate to)
{
	return rate_exceeds(to, from, LEAST_ODDS_RATIO) ? fisher_log_p(to, from) : 0;
}

void timeline_describe_trend(const struct timeline *timeline, const struct rate *series,
			     size_t check_count, json_object *trend)
{
	struct rate whole = { 0 }, before = { 0 };
	struct change surest = { 0 };
	size_t tests = 0;

	for (size_t i = 0; i < timeline->step_count; i++)
		rate_add(&whole, series[i]);
	for (size_t i = 0; i < timeline->step_count; rate_add(&before, series[i++])) {
		if (before.examined == 0 || series[i].examined == 0)
			continue;

		const struct rate after = rate_less(whole, before);
		const double log_p = fmin(rise_log_p(before, after), rise_log_p(after, before));

		tests += 2 * check_count;
		if (log_p < surest.log_p)
			surest = (struct change){ i, before, after, log_p };
	}

	if (tests == 0) {
		encode_text(trend, "direction", "unknown");
	} else if (surest.log_p >= log(FALSE_ALARM_CHANCE / (double)tests)) {
		encode_text(trend, "direction", "steady");
	} else {
		encode_text(trend, "direction",
			    rate_share(surest.after) > rate_share(surest.before) ? "rising"
										 : "falling");
		put_start(timeline, surest.step, "changed_at", trend);
		tree_put_rate(encode_object(trend, "before"), surest.before);
		tree_put_rate(encode_object(trend, "after"), surest.after);
	}

	json_object *steps = encode_array(trend, "series");

	for (size_t i = 0; i < timeline->step_count; i++)
		tree_put_rate(encode_append_object(steps), series[i]);
}
