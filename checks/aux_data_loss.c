#include "common/check.h"

#define FLAG_COLLISION 0x08
#define MIB (UINT64_C(1) << 20)
#define ADVISED_BUFFER_MIB 256

struct state {
	struct pv_tally missing;
	struct pv_tally truncated;
	struct pv_tally collisions;
	struct pv_tally paused;
	struct pv_tally errors[PV_DECODER_LOST_TRACE + 1];
	struct pv_tally overflows;
	uint64_t runs;
	uint64_t longest_run_bytes;
	struct tracers tracers;
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t flags = record->aux_flags & PERF_AUX_FLAG_OVERWRITE ? 0 : record->aux_flags;
	const uint64_t cut = flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	struct state *seen = state;

	if (record->kind == PV_RECORD_AUX_ERROR && record->decoder_error <= PV_DECODER_LOST_TRACE)
		pv_tally_add(&seen->errors[record->decoder_error], 1, &record->where);
	if (record->kind != PV_RECORD_AUX)
		return;

	/* TRBE and SPE report a full buffer with an empty record after the run that filled it. */
	if (record->aux_size == 0) {
		if (flags & PERF_AUX_FLAG_TRUNCATED)
			pv_tally_add(&seen->truncated, 1, &record->where);
		return;
	}

	seen->runs++;
	seen->longest_run_bytes = MAX(seen->longest_run_bytes, record->aux_size);
	if (record->aux_missing && recording->read_to_end)
		pv_tally_add(&seen->missing, 1, &record->where);
	else if (cut == PERF_AUX_FLAG_PARTIAL && pv_tracer(recording) == PV_FORMAT_INTEL_PT)
		pv_tally_add(&seen->paused, 1, &record->where);
	else if (cut)
		pv_tally_add(&seen->truncated, 1, &record->where);
	else if (flags & FLAG_COLLISION && pv_tracer(recording) == PV_FORMAT_ARM_SPE)
		pv_tally_add(&seen->collisions, 1, &record->where);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	if (event->kind == PV_TRACE_OVERFLOW)
		pv_tally_add(&seen->overflows, 1, &event->where);
	count_tracers(run, &seen->tracers, event);
}

static struct remedy remedy_for_full_buffer(struct pv_run *run, const struct state *seen)
{
	static const char *const less[PV_FORMAT_OTHER + 1] = {
		[PV_FORMAT_ARM_SPE] = "sample less often (-c)",
		[PV_FORMAT_CORESIGHT] = "trace less with an address filter or strobing",
		[PV_FORMAT_INTEL_PT] = "trace less with an address filter (--filter)",
	};
	uint64_t size_mib = ADVISED_BUFFER_MIB;

	/* The buffer was at least as large as the longest run, and perf reads it half by half. */
	while (size_mib < seen->longest_run_bytes / MIB * 4)
		size_mib *= 2;

	const char *text = pv_text(
		run, "Record with a larger AUX buffer (perf record -m ,%" PRIu64 "M), or %s.",
		size_mib, less[pv_tracer(pv_recording(run))] ?: "trace less");

	return (struct remedy){ recorder_of(run)->larger_aux_buffer ?: text,
				.change.aux_buffer_mib = size_mib };
}

static const char *remedy_for_overflow(const struct pv_recording *recording)
{
	if (pv_tracer(recording) == PV_FORMAT_CORESIGHT)
		return "The tracer wrote faster than its sink could take. Trace fewer CPUs, and "
		       "leave out cycle counts and branch broadcast if they are on.";
	return "The processor made trace faster than it could write it out. Trace less with an "
	       "address filter, and leave out cycle counts if they are on. A larger buffer does "
	       "not help.";
}

static void report_errors(struct pv_run *run, const struct pv_tally *tally, const char *cause,
			  const char *kind, const char *remedy)
{
	report(FINDING(run, cause, .severity = PV_NOTE, .tally = tally, .total = tally->count,
		       .remedy.text = remedy),
	       "the decoder that wrote this file recorded [error|errors]%s", kind);
}

/* Mismatches are wrong-image's. Lost trace is not told twice if the AUX records are still there. */
static void report_decoder(struct pv_run *run, const struct state *seen)
{
	const struct pv_tally *errors = seen->errors;

	report_errors(run, &errors[PV_DECODER_OTHER_ERROR], "decode-error", "",
		      "List them with perf script --itrace=e on the raw recording, and decode "
		      "again with all of the images.");
	report_errors(run, &errors[PV_DECODER_BAD_PACKET], "decoder-bad-packet",
		      " at invalid packets", "Check the raw recording, whose trace is damaged.");
	report_errors(run, &errors[PV_DECODER_NO_CODE], "decoder-no-code",
		      " where it lacked the code",
		      "Decode the raw recording again with all of the images. Code that was made "
		      "at run time needs a jitdump and perf inject --jit.");
	report_errors(run, &errors[PV_DECODER_OVERFLOW], "decoder-overflow",
		      " where the tracer overflowed", remedy_for_overflow(pv_recording(run)));
	if (!seen->truncated.count)
		report_errors(run, &errors[PV_DECODER_LOST_TRACE], "decoder-lost-trace",
			      " where trace was lost to a full buffer",
			      remedy_for_full_buffer(run, seen).text);
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	const uint64_t attempts = MAX(seen->runs, seen->truncated.count);

	if (seen->runs || seen->tracers.syncs)
		pv_examined(run);
	report(FINDING(run, "missing", .tally = &seen->missing, .total = seen->runs,
		       .remedy.text = "The recorder dropped trace that it could not write in time. "
				      "Record to a faster disk, or trace less."),
	       "the file lacks trace of <run|runs> of the tracer");
	report(FINDING(run, "truncated",
		       .severity = warning_if(are_many(run, seen->truncated.count, attempts)),
		       .tally = &seen->truncated, .total = attempts,
		       .remedy = remedy_for_full_buffer(run, seen)),
	       "<run|runs> of the tracer lost trace to a full buffer");
	report(FINDING(run, "collision",
		       .severity = warning_if(are_many(run, seen->collisions.count, seen->runs)),
		       .tally = &seen->collisions, .total = seen->runs,
		       .remedy.text = "Record with a longer period (-c)."),
	       "<run|runs> of SPE dropped samples that came due before the previous one had "
	       "finished");
	report(FINDING(run, "overflow", .severity = PV_NOTE, .tally = &seen->overflows,
		       .total = MAX(seen->tracers.syncs, seen->overflows.count),
		       .remedy.text = remedy_for_overflow(pv_recording(run))),
	       "the trace has [gap|gaps] where the tracer overflowed");
	report(FINDING(run, "virtual-machine",
		       .severity = warning_if(are_many(run, seen->paused.count, seen->runs)),
		       .tally = &seen->paused, .total = seen->runs,
		       .remedy.text = "This processor cannot trace while it hosts virtual "
				      "machines. Stop them while recording."),
	       "virtualisation paused <run|runs> of the tracer");
	report_decoder(run, seen);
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
	.explanation =
		"Trace is missing for one of four reasons: the buffer filled faster than perf "
		"emptied it, the tracer overflowed, a decoder gave up, or the file lacks trace "
		"that the kernel says it delivered. The trace that remains is correct, but it "
		"covers less of the run than it seems to. Arm SPE also drops samples that "
		"collide.\n\n"
		"Snapshot mode overwrites trace on purpose, and Arm's TRBE reports a collision "
		"every time its buffer wraps. Neither is counted as a loss.",
	.remedy = "Record with a larger AUX buffer (perf record -m ,SIZE), or trace less.",
	.options = options,
	.state_size = sizeof(struct state),
	.record = on_record,
	.trace = on_trace,
	.finish = finish,
};
