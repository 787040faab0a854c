#include "common/check.h"

#define DROPPED_BY_FILTER 0x8000

#define RECORD_AGAIN                                                                           \
	"The kernel counted these but reported no overrun, so a larger buffer is unlikely to " \
	"help. Record again, and sample less often if they return."
#define KEEP_EVENTS_APART                                                                      \
	"Precise events that overflow together cannot be told apart. Record fewer of them at " \
	"once, or give them different periods."

struct state {
	struct pv_tally overruns;
	struct pv_tally closing_totals;
	struct pv_tally by_hardware;
};

/*
 * The kernel writes LOST_SAMPLES when precise sampling cannot tell whose sample it has. perf's
 * closing total of overruns is the same record with no time, and needs the event to count losses.
 */
static bool is_from_hardware(const struct pv_record *record)
{
	return record->event &&
	       (record->event->sample_type & PERF_SAMPLE_TIME ? record->time != 0
							      : !record->event->counts_lost);
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;
	struct pv_location *example = NULL;

	if (record->kind == PV_RECORD_LOST && record->lost)
		example = pv_tally_add(&seen->overruns, record->lost, &record->where);
	else if (record->kind == PV_RECORD_LOST_SAMPLES && record->lost &&
		 !(record->misc & DROPPED_BY_FILTER))
		example = pv_tally_add(is_from_hardware(record) ? &seen->by_hardware
								: &seen->closing_totals,
				       record->lost, &record->where);
	if (!example)
		return;

	example->detail = pv_text(run, "%s lost", pv_number(run, record->lost));
	/* A closing total belongs to no process, and perf leaves that field 0. */
	if (record->kind == PV_RECORD_LOST_SAMPLES && !is_from_hardware(record))
		example->known &= ~(uint32_t)PV_AT_PID;
}

static struct remedy remedy_for_overrun(struct pv_run *run)
{
	const char *or_dump_less = "";

	FOR_EACH_EVENT (event, pv_recording(run))
		if (event->sample_type & PERF_SAMPLE_STACK_USER)
			or_dump_less = ", dump less of the stack (--call-graph dwarf,BYTES)";

	const char *text =
		pv_text(run,
			"Record with a larger buffer (perf record -m SIZE; the default is 512K a "
			"CPU)%s, or sample less often.",
			or_dump_less);

	return (struct remedy){ recorder_of(run)->larger_buffer ?: text,
				.change.larger_buffer = true };
}

static void report_loss(struct pv_run *run, const char *cause, const struct pv_tally *lost,
			struct remedy remedy, const char *how)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t kept = recording->totals.samples ?: recording->records;
	const uint64_t total = lost->count > UINT64_MAX - kept ? UINT64_MAX : lost->count + kept;

	report(FINDING(run, cause, .severity = warning_if(are_many(run, lost->count, total)),
		       .tally = lost, .total = total, .remedy = remedy),
	       "<record|records> {was|were} %s", how);
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	const struct pv_tally *larger = seen->overruns.count >= seen->closing_totals.count
						? &seen->overruns
						: &seen->closing_totals;

	if (pv_recording(run)->records)
		pv_examined(run);
	/* After an overrun the kernel writes a LOST record, as soon as there is room again. */
	if (seen->overruns.count == 0)
		report_loss(run, "unexplained", &seen->closing_totals, BY_HAND(RECORD_AGAIN),
			    "lost");
	else
		report_loss(run, "overrun", larger, remedy_for_overrun(run), "lost");
	report_loss(run, "hardware", &seen->by_hardware, BY_HAND(KEEP_EVENTS_APART),
		    "dropped by the sampling hardware");
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "The share of lost records from which it is a warning. perf report warns of lost samples "
	  "at the same share." },
	{ "min_count", PV_OPTION_COUNT, "10",
	  "If fewer records than this were lost, it is a note whatever their share." },
	{ 0 },
};

const struct pv_check pv_check_lost_records = {
	.size = sizeof(struct pv_check),
	.id = "lost-records",
	.message_id = "8cf09d30862543a8ad8ceeba094eeb3d",
	.severity = PV_WARNING,
	.summary = "the kernel or the hardware dropped records",
	.explanation =
		"The ring buffer filled before perf read it. The busiest moments are then "
		"under-counted, and a lost mapping misplaces every later sample of its process. "
		"Newer versions of perf repeat these losses in a closing total, and the larger of "
		"the two counts is used. A closing total with no overrun before it has the cause "
		"unexplained.\n\n"
		"Precise sampling also drops samples when several events overflow at once. That is "
		"reported apart, because a larger buffer does not help. Samples that a BPF filter "
		"dropped on purpose are not counted.",
	.remedy = "Record with a larger buffer (perf record -m), or sample less often.",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.finish = finish,
};
