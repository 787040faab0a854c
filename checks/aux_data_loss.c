#include <linux/perf_event.h>
#include <perfvet/check.h>

#define FLAG_COLLISION 0x08

struct state {
	struct pv_tally missing;
	struct pv_tally truncated;
	struct pv_tally errors;
	struct pv_tally overflows;
	uint64_t runs;
	uint64_t syncs;
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	const bool collisions_lose = pv_recording(run)->trace_format == PV_FORMAT_ARM_SPE;
	const uint64_t loss_flags = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
				    (collisions_lose ? FLAG_COLLISION : 0);
	struct state *seen = state;

	if (record->kind == PV_RECORD_AUX_ERROR)
		pv_tally_add(&seen->errors, 1, &record->where);
	if (record->kind != PV_RECORD_AUX || record->aux_size == 0)
		return;

	seen->runs++;
	if (record->aux_missing && pv_recording(run)->read_to_end)
		pv_tally_add(&seen->missing, 1, &record->where);
	else if (record->aux_flags & loss_flags && !(record->aux_flags & PERF_AUX_FLAG_OVERWRITE))
		pv_tally_add(&seen->truncated, 1, &record->where);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	(void)run;
	if (event->kind == PV_TRACE_OVERFLOW)
		pv_tally_add(&seen->overflows, 1, &event->where);
	else if (event->kind == PV_TRACE_SOURCE_END)
		seen->syncs += event->source->syncs;
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	const bool many = (double)seen->truncated.count >= pv_option_number(run, "min_count") &&
			  pv_percent(seen->truncated.count, seen->runs) >=
				  pv_option_number(run, "warning_percent");

	if (seen->runs || seen->syncs)
		pv_examined(run);
	pv_report(run,
		  PV_FINDING(.cause = "missing", .tally = &seen->missing, .total = seen->runs,
			     .remedy = "The recorder dropped trace that it could not write in "
				       "time. Record to a faster disk, or trace less."),
		  "the file lacks trace of %s of the tracer",
		  pv_ratio(run, seen->missing.count, seen->runs, "run", "runs"));
	pv_report(run,
		  PV_FINDING(.cause = "truncated", .severity = many ? PV_WARNING : PV_NOTE,
			     .tally = &seen->truncated, .total = seen->runs),
		  "%s of the tracer lost trace to a full buffer",
		  pv_ratio(run, seen->truncated.count, seen->runs, "run", "runs"));
	pv_report(run,
		  PV_FINDING(.cause = "overflow", .severity = PV_NOTE, .tally = &seen->overflows,
			     .total = seen->syncs > seen->overflows.count ? seen->syncs
									  : seen->overflows.count,
			     .remedy =
				     "The tracer wrote faster than its sink could take. Leave out "
				     "cycle counts and branch broadcast, or trace fewer CPUs."),
		  "the trace has %s where the tracer overflowed",
		  pv_quantity(run, seen->overflows.count, "gap", "gaps"));
	pv_report(run,
		  PV_FINDING(.cause = "decode-error", .severity = PV_NOTE, .tally = &seen->errors,
			     .total = seen->errors.count,
			     .remedy = "List them with perf script --itrace=e, and decode again "
				       "with all of the images."),
		  "the decoder that wrote this file recorded %s",
		  pv_quantity(run, seen->errors.count, "error", "errors"));
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "10",
	  "The share of the tracer's runs that must have lost trace for a warning. perf itself "
	  "mentions any loss." },
	{ "min_count", PV_OPTION_COUNT, "3",
	  "If fewer runs than this lost trace, it is a note whatever their share, because a short "
	  "trace usually ends with one wrapped buffer." },
	{ 0 },
};

const struct pv_check pv_check_aux_data_loss = {
	.size = sizeof(struct pv_check),
	.id = "aux-data-loss",
	.message_id = "87a2f8d66c204582a09524c168bf78f4",
	.severity = PV_WARNING,
	.summary = "hardware trace was lost",
	.explanation = "Trace is missing for one of four reasons: the buffer filled faster than "
		       "perf emptied it, the tracer overflowed, a decoder gave up, or the file "
		       "lacks trace that the kernel says it delivered. The trace that remains is "
		       "correct, but it covers less of the run than it seems to.\n\n"
		       "Snapshot mode overwrites trace on purpose, and Arm's TRBE reports a "
		       "collision every time its buffer wraps. Neither is counted as a loss.",
	.remedy = "Record with a larger AUX buffer (perf record -m ,256M), or trace less: use "
		  "address filters or strobing.",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.trace = on_trace,
	.finish = finish,
};
