#include "common/check.h"

#define NS_PER_SECOND 1000000000
#define SAMPLES_PER_TASK 5
#define HIGHEST_ADVISED_HZ 25000

/* A time during which some short task lived throughout. */
struct burst {
	uint64_t start;
	uint64_t end;
	uint64_t tasks;
	uint64_t lifetimes_ns;
	uint64_t over_a_period; /* of the tasks: those that would have a sample, had they run */
	uint64_t samples;
};

struct state {
	const struct pv_event *event;
	uint64_t period_ns;
	struct burst *bursts;
	size_t count;
};

/* 0 unless the event samples each so much running time. */
static uint64_t period_ns_of(const struct pv_event *event)
{
	const bool counts_work = event->type == PERF_TYPE_HARDWARE &&
				 (uint32_t)event->config <= PERF_COUNT_HW_INSTRUCTIONS;

	if (event->decoded || !event->sample_period || !(event->sample_type & PERF_SAMPLE_TIME))
		return 0;
	if (event->freq)
		return is_timer(event) || counts_work ? NS_PER_SECOND / event->sample_period : 0;
	return is_timer(event) && event->sample_period < UINT32_MAX ? event->sample_period : 0;
}

static void start(struct pv_run *run, void *state)
{
	const struct task_list list = recorded_tasks(run);
	struct state *seen = state;

	FOR_EACH_EVENT (event, pv_recording(run))
		if (!seen->period_ns && !pv_recording(run)->system_wide)
			seen->period_ns = period_ns_of(seen->event = event);

	for (const struct task *task = list.tasks; task < list.tasks + list.count; task++) {
		const uint64_t lifetime = task->end_time - task->start_time;

		if (!task->start_time || task->end_time < task->start_time ||
		    lifetime >= 2 * seen->period_ns)
			continue;
		seen->bursts =
			seen->bursts ?: pv_keyed_state(run, 0, list.count * sizeof(struct burst));
		if (!seen->count || seen->bursts[seen->count - 1].end < task->start_time)
			seen->bursts[seen->count++].start = task->start_time;

		struct burst *burst = &seen->bursts[seen->count - 1];

		burst->end = MAX(burst->end, task->end_time);
		burst->tasks++;
		burst->lifetimes_ns += lifetime;
		burst->over_a_period += lifetime > seen->period_ns + seen->period_ns / 4;
	}
}

/* Any task's sample shows that the time is accounted for. */
static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const struct state *seen = state;
	const size_t after = PARTITION_POINT(i, seen->count, seen->bursts[i].start <= sample->time);

	if (after && sample->time <= seen->bursts[after - 1].end && period_ns_of(sample->event))
		seen->bursts[after - 1].samples++;
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	struct burst sum = { 0 };
	uint64_t sampled = 0;
	double missing = 0;

	if (!seen->period_ns || pv_idle_samples(run))
		return;

	pv_examined(run);
	for (size_t i = 0; i < seen->count; i++) {
		const struct burst *burst = &seen->bursts[i];

		/* Tasks that outlived a period and still got no samples were asleep. */
		if (2 * burst->samples < burst->over_a_period &&
		    2 * burst->over_a_period >= burst->tasks)
			continue;
		missing += (double)(burst->end - burst->start) / (double)seen->period_ns -
			   (double)burst->samples;
		sum.tasks += burst->tasks;
		sum.lifetimes_ns += burst->lifetimes_ns;
	}
	FOR_EACH_EVENT (event, pv_recording(run))
		sampled += period_ns_of(event) ? event->totals.samples : 0;

	const double percent = 100 * missing / (missing + (double)sampled);

	if (!sum.tasks || !reaches(run, missing, "min_count") ||
	    !reaches(run, percent, "warning_percent"))
		return;

	const uint64_t wanted_hz =
		(uint64_t)SAMPLES_PER_TASK * NS_PER_SECOND / (sum.lifetimes_ns / sum.tasks + 1);
	const uint64_t hz = wanted_hz <= HIGHEST_ADVISED_HZ ? wanted_hz : 0;
	const char *faster = pv_text(
		run, "Record whole CPUs with perf record -a, or sample more often: -F %" PRIu64 ".",
		hz);

	report(FINDING(run, "short-lived", .tally = PV_COUNT((uint64_t)missing),
		       .total = (uint64_t)missing + sampled,
		       .remedy = { hz ? faster : NULL, .change.frequency = hz }),
	       "up to %s of the time is missing, since %s ended within two sampling periods",
	       pv_percentage(run, percent), pv_quantity(run, sum.tasks, "task", "tasks"));
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "20",
	  "The share of the time that must be missing." },
	{ "min_count", PV_OPTION_COUNT, "50", "How many samples must be missing." },
	{ 0 },
};

const struct pv_check pv_check_short_tasks_unsampled = {
	.size = sizeof(struct pv_check),
	.id = "short-tasks-unsampled",
	.message_id = "fca5feff7fca428eb7584f551c618b98",
	.severity = PV_WARNING,
	.summary = "tasks end before their first sample, so their time is missing",
	.explanation =
		"Unless perf records whole CPUs, each thread has a counter of its own. One that "
		"ends before its first period is over gets no sample, however many like it there "
		"are. The profile then shows only the long-lived threads.\n\n"
		"perfvet adds up the time during which some task lived that ended within two "
		"periods, and takes off a period for each sample in that time. The recording "
		"cannot show whether a task that lived for less than one period ran or slept.",
	.remedy = "Record whole CPUs with perf record -a. No usable rate is high enough for such "
		  "short tasks.",
	.options = options,
	.state_size = sizeof(struct state),
	.start = start,
	.sample = on_sample,
	.finish = finish,
};
