#include <perfvet/check.h>

/* The slowest tick. A longer pause is one that the task slept through. */
#define LONGEST_PAUSE_NS 10000000

struct state {
	struct pv_tally pauses;
	uint64_t worst_ns;
};

struct counter {
	uint64_t paused_at;
	uint64_t paused_ns;
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;
	struct counter *counter;

	if (record->kind != PV_RECORD_THROTTLE && record->kind != PV_RECORD_UNTHROTTLE)
		return;

	counter = pv_keyed_state(run, record->stream_id, sizeof(*counter));
	if (record->kind == PV_RECORD_THROTTLE) {
		pv_tally_add(&seen->pauses, 1, &record->where);
		counter->paused_at = record->time;
		return;
	}
	if (counter->paused_at && record->time > counter->paused_at) {
		const uint64_t pause_ns = record->time - counter->paused_at;

		counter->paused_ns += pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS;
	}
	counter->paused_at = 0;
	if (counter->paused_ns > seen->worst_ns)
		seen->worst_ns = counter->paused_ns;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const uint64_t span_ns = recording->last_sample_time - recording->first_sample_time;
	const double percent =
		pv_percent(seen->worst_ns, span_ns > seen->worst_ns ? span_ns : seen->worst_ns);

	if (recording->totals.samples)
		pv_examined(run);
	if ((double)seen->pauses.count >= pv_option_number(run, "min_count"))
		pv_report(run,
			  PV_FINDING(.cause = "rate",
				     .severity = percent >= pv_option_number(run, "warning_percent")
							 ? PV_WARNING
							 : PV_NOTE,
				     .tally = &seen->pauses,
				     .total = seen->pauses.count + recording->totals.samples),
			  "sampling was paused %s, for %s of the run on the worst CPU",
			  pv_quantity(run, seen->pauses.count, "time", "times"),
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
	.explanation = "When the rate exceeds kernel.perf_event_max_sample_rate, the kernel stops "
		       "the counter until the next timer tick. The busiest phases are then "
		       "under-counted, and perf does not warn of it. The reported share is that of "
		       "the worst counter on any CPU.",
	.remedy = "Record at a lower rate (perf record -F 999) or with a longer period (-c).",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.finish = finish,
};
