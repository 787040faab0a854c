#include <math.h>

#include "common/check.h"

/* The slowest tick. A longer pause is one that the task slept through. */
#define LONGEST_PAUSE_NS 10000000
/* A few pauses that tasks slept through would be a large share of a short running time. */
#define MIN_SUMMED_PAUSES 50
#define NS_PER_SECOND 1e9

enum key_kind {
	KEY_COUNTER,
	KEY_THREAD,
	KEY_EVENT,
};

struct state {
	struct pv_tally pauses;
	uint64_t worst_ns;
	const struct pv_event *worst_event;
};

/* Of one counter, of one thread's counters for an event, or of all counters for an event. */
struct pause_total {
	uint64_t paused_ns;
	uint64_t count; /* an event's only */
	uint64_t paused_at; /* a counter's only, like the thread that it then ran */
	uint32_t tid;
};

static struct pause_total *total_of(struct pv_run *run, enum key_kind kind, uint64_t key)
{
	return state_of_kind(run, kind, key, sizeof(struct pause_total));
}

static void add_pause(struct state *seen, struct pause_total *total, const struct pv_event *event,
		      uint64_t pause_ns)
{
	total->paused_ns += MIN(pause_ns, LONGEST_PAUSE_NS);
	if (total->paused_ns > seen->worst_ns) {
		seen->worst_ns = total->paused_ns;
		seen->worst_event = event;
	}
}

static void end_pause(struct pv_run *run, struct state *seen, struct pause_total *counter,
		      const struct pv_record *record)
{
	const uint64_t pause_ns = record->time - counter->paused_at;
	const uint64_t index = record->event->index;

	add_pause(seen, counter, record->event, pause_ns);
	/* Every CPU has a thread 0, which idles. */
	if (counter->tid == 0 || counter->tid == PV_UNKNOWN_ID || pause_ns >= LONGEST_PAUSE_NS)
		return;

	/* A task that migrates has a counter on each CPU, and each sees a part of its pauses. */
	add_pause(seen, total_of(run, KEY_THREAD, index << 32 | counter->tid), record->event,
		  pause_ns);
	if (record->tid == counter->tid) {
		struct pause_total *of_event = total_of(run, KEY_EVENT, index);

		of_event->paused_ns += pause_ns;
		of_event->count++;
	}
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;
	struct pause_total *counter;

	if ((record->kind != PV_RECORD_THROTTLE && record->kind != PV_RECORD_UNTHROTTLE) ||
	    !record->event)
		return;

	counter = total_of(run, KEY_COUNTER, record->stream_id);
	if (record->kind == PV_RECORD_THROTTLE) {
		pv_tally_add(&seen->pauses, 1, &record->where);
		counter->paused_at = record->time;
		counter->tid = record->tid;
		seen->worst_event = seen->worst_event ?: record->event;
		return;
	}
	if (counter->paused_at && record->time > counter->paused_at)
		end_pause(run, seen, counter, record);
	counter->paused_at = 0;
}

/* How long the event ran for each sample, or 0 if its period is not a time. */
static double interval_ns(const struct pv_event *event)
{
	if (event->freq)
		return event->sample_period ? NS_PER_SECOND / (double)event->sample_period : 0;
	return is_timer(event) ? (double)event->sample_period : 0;
}

/* Each of many short tasks is paused for little of the run, if for much of its own life. */
static double percent_of_running_time(struct pv_run *run, const struct pv_event *event)
{
	const struct pause_total *total = total_of(run, KEY_EVENT, event->index);
	const double paused_ns = total->count >= MIN_SUMMED_PAUSES ? (double)total->paused_ns : 0;
	const double sampled_ns = (double)event->totals.samples * interval_ns(event);

	return sampled_ns > 0 ? 100 * paused_ns / (paused_ns + sampled_ns) : 0;
}

/* Advises half of the rate that the kernel let through. */
static struct remedy remedy_for(struct pv_run *run, const struct pv_event *event, double percent)
{
	const double slower = 2 * 100 / (percent < 99 ? 100 - percent : 1);
	const double asked = (double)event->sample_period;
	const double value =
		fmin(rint(event->freq ? asked / slower + 0.5 : asked * slower), 0x1p63);

	return (struct remedy){
		pv_text(run,
			"Record %s %.0f), or raise kernel.perf_event_max_sample_rate, which the "
			"kernel lowers by itself when sampling is slow.",
			event->freq ? "at a lower rate (-F" : "with a longer period (-c", value),
		.change = { .frequency = event->freq ? (uint64_t)value : 0,
			    .period = event->freq ? 0 : (uint64_t)value },
	};
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const uint64_t span_ns = recording->last_sample_time - recording->first_sample_time;
	const struct pv_event *event = seen->worst_event;
	double percent = pv_percent(seen->worst_ns, MAX(span_ns, seen->worst_ns));

	if (recording->totals.samples)
		pv_examined(run);
	if (!event || !reaches(run, (double)seen->pauses.count, "min_count"))
		return;

	FOR_EACH_EVENT (other, recording) {
		const double of_running_time = percent_of_running_time(run, other);

		if (of_running_time > percent) {
			percent = of_running_time;
			event = other;
		}
	}
	report(FINDING(run, "rate",
		       .severity = warning_if(reaches(run, percent, "warning_percent")),
		       .tally = &seen->pauses,
		       .total = seen->pauses.count + recording->totals.samples,
		       .remedy = remedy_for(run, event, percent)),
	       "sampling was paused [time|times], for up to %s of the time",
	       pv_percentage(run, percent));
}

static const struct pv_option options[] = {
	{ "min_count", PV_OPTION_COUNT, "5",
	  "Fewer pauses than this are not reported, because a few are normal while the kernel "
	  "finds the period for -F." },
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "The share of the run from which it is a warning, as for lost-records." },
	{ 0 },
};

const struct pv_check pv_check_throttled = {
	.size = sizeof(struct pv_check),
	.id = "throttled",
	.message_id = "0196885a2fc940538899b71016c6149c",
	.severity = PV_WARNING,
	.summary = "the kernel paused sampling because the rate was too high",
	.explanation =
		"When samples come faster than kernel.perf_event_max_sample_rate allows, the "
		"kernel stops the counter until the next timer tick. The busiest phases are then "
		"under-counted, and perf does not warn of it.\n\n"
		"The share is the largest of three: the part of the run for which one CPU's "
		"counter was paused, the same for one thread on all CPUs, and, for an event that "
		"samples by time, the paused part of the time that all of its tasks ran.",
	.remedy = "Record at a lower rate (-F) or with a longer period (-c).",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.finish = finish,
};
