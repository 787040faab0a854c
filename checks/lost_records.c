#include <perfvet/check.h>

#define DROPPED_BY_FILTER 0x8000

struct state {
	struct pv_tally overruns;
	struct pv_tally totals;
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;
	struct pv_location *example = NULL;

	if (record->kind == PV_RECORD_LOST && record->lost)
		example = pv_tally_add(&seen->overruns, record->lost, &record->where);
	else if (record->kind == PV_RECORD_LOST_SAMPLES && record->lost &&
		 !(record->misc & DROPPED_BY_FILTER))
		example = pv_tally_add(&seen->totals, record->lost, &record->where);
	if (example)
		example->detail = pv_text(run, "%s lost", pv_number(run, record->lost));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const struct pv_tally *lost =
		seen->overruns.count >= seen->totals.count ? &seen->overruns : &seen->totals;
	const uint64_t kept =
		recording->totals.samples ? recording->totals.samples : recording->records;
	const uint64_t total = lost->count > UINT64_MAX - kept ? UINT64_MAX : lost->count + kept;
	const bool many =
		(double)lost->count >= pv_option_number(run, "min_count") &&
		pv_percent(lost->count, total) >= pv_option_number(run, "warning_percent");

	if (recording->records)
		pv_examined(run);
	pv_report(run,
		  PV_FINDING(.cause = "overrun", .severity = many ? PV_WARNING : PV_NOTE,
			     .tally = lost, .total = total),
		  "%s %s lost", pv_ratio(run, lost->count, total, "record", "records"),
		  pv_plural(lost->count, "was", "were"));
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
	.summary = "the kernel dropped records that perf did not read in time",
	.explanation = "The ring buffer overran, so the busiest moments are under-counted. If a "
		       "mapping record was lost, later samples of that process are also attributed "
		       "to the wrong code. Newer versions of perf repeat the losses in a total at "
		       "the end of the file, and the check uses the larger of the two counts. "
		       "Samples that a BPF filter dropped on purpose are not counted.",
	.remedy = "Record with a larger buffer (perf record -m 16M), a lower rate (-F), or a "
		  "smaller stack dump.",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.finish = finish,
};
