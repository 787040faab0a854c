#include "common/check.h"

/* A counter that was enabled for less gives no ratio worth reporting. */
#define MIN_ENABLED_NSEC 10e6

enum key_kind {
	KEY_COUNTER,
	KEY_OWNER,
	KEY_EVENT,
};

/* One counter's latest reading. */
struct counter_times {
	uint64_t enabled;
	uint64_t running;
};

/*
 * A thread, or in a system-wide recording a CPU. perf gives a thread one counter for each CPU, and
 * each of them stays enabled while the thread runs on another. So a thread's running times add up,
 * but its enabled time passes only once.
 */
struct owner_times {
	uint64_t least_enabled;
	uint64_t most_enabled;
	double enabled_sum;
	double enabled; /* as added to the event's so far */
};

struct event_times {
	double enabled;
	double running;
};

static struct event_times *times_of(struct pv_run *run, const struct pv_event *event)
{
	return state_of_kind(run, KEY_EVENT, event->index, sizeof(struct event_times));
}

/* Returns by how much the owner's enabled time has grown. */
static double add_enabled(struct owner_times *owner, uint64_t from, uint64_t until)
{
	const double before = owner->enabled;

	if (!owner->least_enabled || from < owner->least_enabled)
		owner->least_enabled = from;
	owner->most_enabled = MAX(owner->most_enabled, until);
	owner->enabled_sum += (double)(until - from);

	const double span = (double)(owner->most_enabled - owner->least_enabled);

	owner->enabled = MIN(span, owner->enabled_sum);
	return owner->enabled - before;
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const uint64_t event_index = sample->event->index;
	const bool of_cpu = pv_recording(run)->system_wide;
	const uint32_t owner = of_cpu ? sample->cpu : sample->tid;
	const uint64_t counter_id = sample->counter_id ?: event_index << 16 | (uint16_t)sample->cpu;
	struct counter_times *latest =
		state_of_kind(run, KEY_COUNTER, counter_id << 32 | owner, sizeof(*latest));
	const struct counter_times before = *latest;

	*latest = (struct counter_times){ sample->time_enabled, sample->time_running };
	if (!before.enabled || latest->enabled < before.enabled || latest->running < before.running)
		return;

	struct event_times *event = times_of(run, sample->event);
	struct owner_times *of_owner =
		state_of_kind(run, KEY_OWNER, event_index << 32 | owner, sizeof(*of_owner));

	event->running += (double)(latest->running - before.running);
	event->enabled += add_enabled(of_owner, before.enabled, latest->enabled);
}

/* A generic event of a hybrid machine has its PMU in the high half of its config. */
static bool is_for_one_kind_of_core(const struct pv_event *event)
{
	const bool generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;

	return (generic && event->config >> 32) || strstr(event->name, "cpu_core/") ||
	       strstr(event->name, "cpu_atom/");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_event *worst = NULL;
	double least_percent = pv_option_number(run, "min_running_percent");
	uint64_t affected = 0;

	FOR_EACH_EVENT (event, recording) {
		const struct event_times *times = times_of(run, event);

		/* An event of one kind of core also stands still while a task runs on the other. */
		if (times->enabled < MIN_ENABLED_NSEC ||
		    (is_for_one_kind_of_core(event) && !recording->system_wide))
			continue;

		const double percent = 100 * times->running / times->enabled;

		pv_examined(run);
		if (!reaches(run, percent, "min_running_percent"))
			affected += event->totals.samples;
		if (percent < least_percent) {
			least_percent = percent;
			worst = event;
		}
	}
	if (worst)
		report(FINDING(run, "running", .tally = PV_COUNT(affected),
			       .total = recording->totals.samples),
		       "%s ran for only %s of the time that it was enabled", worst->name,
		       pv_percentage(run, least_percent));
}

static const struct pv_option options[] = {
	{ "min_running_percent", PV_OPTION_PERCENT, "90",
	  "The share of its enabled time below which an event is reported." },
	{ 0 },
};

const struct pv_check pv_check_counters_multiplexed = {
	.size = sizeof(struct pv_check),
	.id = "counters-multiplexed",
	.message_id = "6b10ce18363749f0b962cb656b9e9798",
	.severity = PV_NOTE,
	.summary = "an event ran for only part of the time that it was enabled",
	.explanation =
		"With more events than counters, the kernel gives each event turns. perf report "
		"does not scale for that, so totals are too low, and a short phase can be missed "
		"altogether.\n\n"
		"The times are in a recording only if its samples read the counter: perf record "
		"--running-time -e cycles:S. Time that a thread spent on another CPU or another "
		"kind of core does not count as lost.",
	.remedy = "Record fewer events at once, and stop whatever else uses the counters, such as "
		  "the watchdog (sysctl kernel.nmi_watchdog=0).",
	.options = options,
	.sample_traits = PV_HAS_COUNTER_TIMES,
	.sample = on_sample,
	.finish = finish,
};
