#include "common/check.h"

#define WRAP_PERCENT 1

struct state {
	struct pv_tally bad_packets;
	struct tracers tracers;
};

static const struct {
	const char *cause;
	const char *what;
	const char *remedy;
} kinds[] = {
	[PV_DAMAGE_HEADER] = { "header", "the header", NULL },
	[PV_DAMAGE_SECTION] = { "section", "a section", NULL },
	[PV_DAMAGE_BUILD_ID_TABLE] = { "build-id-table", "the build-id table", NULL },
	[PV_DAMAGE_RECORD] = { "record", "a record", NULL },
	[PV_DAMAGE_SAMPLE] = { "sample", "a sample",
			       "If perf inject wrote the file, inject again with a newer perf. "
			       "Otherwise copy it again from its source." },
	[PV_DAMAGE_COMPRESSION] = { "compression", "compressed data", NULL },
	[PV_DAMAGE_TEXT] = { "program-output", "the recording",
			     "A program's output went into the file that perf was writing. Record "
			     "again, and keep the two apart: perf record -o perf.data -- COMMAND "
			     ">output.txt." },
};

static struct remedy remedy_for(const struct pv_run *run, enum pv_damage_kind kind)
{
	const struct pv_recording *recording = pv_recording(run);

	if (kind == PV_DAMAGE_COMPRESSION && compressed_tail_lost(run))
		return (struct remedy){
			"perf record -z never wrote the end of its last batch, as happens when "
			"that packs badly. The last samples are lost, and copying again will not "
			"help. Record without -z, and compress the file afterwards.",
			.change.uncompressed = true
		};
	if (kind == PV_DAMAGE_BUILD_ID_TABLE && !pv_release_before(recording->recorder, 6, 12) &&
	    pv_release_before(recording->recorder, 6, 13))
		return BY_HAND(
			"Early releases of perf 6.12 pad this table wrongly. Update perf and "
			"record again.");
	return BY_HAND(kinds[kind].remedy);
}

static const char *remedy_for_trace(const struct pv_run *run)
{
	if (pv_recording(run)->trace_format == PV_FORMAT_CORESIGHT && !recorder_of(run)->converts)
		return "Record with a perf at least as new as the kernel, so that it describes the "
		       "tracer correctly, and with a larger AUX buffer.";
	return "Copy the file again from its source. If that one is the same, record again with a "
	       "larger AUX buffer.";
}

static uint64_t damaged_bytes(const struct pv_run *run)
{
	return MIN(pv_damaged_trace_bytes(run), pv_recording(run)->trace_bytes);
}

/* Each record stands alone, so a few bad ones spoil nothing else. */
static void report_spe(struct pv_run *run, const struct pv_tally *damaged)
{
	const uint64_t total = pv_recording(run)->spe->records;
	const double limit = pv_option_number(run, "spe_warning_percent");
	const double of_bytes = pv_percent(damaged_bytes(run), pv_recording(run)->trace_bytes);
	const bool many = pv_percent(damaged->count, total) >= limit || of_bytes >= limit;

	report(FINDING(run, "spe", .severity = warning_if(many), .tally = damaged, .total = total,
		       .remedy.text = "Record again. perf makes false samples of such records, and "
				      "says nothing. If the processor is newer than this perfvet, "
				      "update perfvet."),
	       "<SPE record|SPE records> {is|are} malformed, which is %s of the bytes",
	       pv_percentage(run, of_bytes));
}

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	const struct pv_tally *tally = damage->tally;
	const uint64_t records = pv_recording(run)->records;
	const bool of_records =
		damage->kind == PV_DAMAGE_RECORD || damage->kind == PV_DAMAGE_SAMPLE;

	if (damage->kind == PV_DAMAGE_SPE_RECORD)
		report_spe(run, tally);
	if (damage->kind >= COUNT_OF(kinds) || !kinds[damage->kind].cause)
		return;

	report(FINDING(run, kinds[damage->kind].cause, .tally = tally,
		       .total = MAX(of_records ? records : 0, tally->count),
		       .remedy = remedy_for(run, damage->kind)),
	       "%s is malformed: %s", kinds[damage->kind].what, tally->examples[0].detail);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	if (event->kind == PV_TRACE_BAD_PACKET)
		pv_tally_add(&seen->bad_packets, 1, &event->where);
	count_tracers(run, &seen->tracers, event);
}

static void report_trace(struct pv_run *run, const struct state *seen)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t packets = seen->bad_packets.count;
	const struct pv_tally *tally = packets ? &seen->bad_packets : PV_COUNT(1);
	const uint64_t bytes = damaged_bytes(run);
	const double percent = pv_percent(bytes, recording->trace_bytes);
	const double limit = pv_option_number(run, "trace_warning_percent");
	const bool many = percent >= limit ||
			  (packets > 1 && pv_percent(packets, seen->tracers.syncs) >= limit);
	const char *lost = pv_ratio(run, bytes, recording->trace_bytes, "byte", "bytes");

	if (!packets && !bytes)
		return;

	report(FINDING(run, "trace", .severity = warning_if(many), .tally = tally,
		       .total = MAX(seen->tracers.syncs, tally->count),
		       .remedy.text = remedy_for_trace(run)),
	       "%s of trace cannot be decoded%s", lost,
	       packets ? pv_text(run, ", after damage in %s",
				 pv_quantity(run, packets, "place", "places"))
		       : "");
	/* Only CoreSight's buffers wrap with no record of it, which cuts a sound packet. */
	if (!many && (recording->trace_format != PV_FORMAT_CORESIGHT || percent >= WRAP_PERCENT))
		pv_skip(run, "damage kept a part of the trace from being checked");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);

	pv_examined(run);
	FOR_EACH_EVENT (event, recording)
		if (event->unknown_fields && event->totals.samples)
			pv_skip(run,
				"samples of %s have fields that are newer than this perfvet; "
				"update it",
				event->name);

	if (recording->trace_format != PV_FORMAT_ARM_SPE)
		report_trace(run, state);
}

static const struct pv_option options[] = {
	{ "spe_warning_percent", PV_OPTION_PERCENT, "1",
	  "The share of Arm SPE records, or of their bytes, that must be malformed for a "
	  "warning." },
	{ "trace_warning_percent", PV_OPTION_PERCENT, "25",
	  "It is a warning when at least this share of the trace's bytes cannot be decoded, or of "
	  "its sync points is followed by a bad packet. In a sound trace from an Arm test chip, "
	  "18% of them are." },
	{ 0 },
};

const struct pv_check pv_check_malformed_file = {
	.size = sizeof(struct pv_check),
	.id = "malformed-file",
	.message_id = "72a20c2eb2974b33af6e23133272e792",
	.severity = PV_ERROR,
	.summary = "a record, section or sample that breaks the file format",
	.explanation =
		"A size or count points outside its record, a sample does not fit its event's "
		"description, or compressed data does not unpack. A bad sample is left out of the "
		"other checks, so that it is not mistaken for another defect. After a bad record "
		"size, nothing more can be read. Unknown record types, and event descriptions that "
		"are larger than perfvet knows, are accepted. Lines of text among the records are "
		"the recorded program's output.\n\n"
		"In hardware trace, an invalid packet loses everything up to the next sync point, "
		"where a decoder can start again. So does a hole of zeros. A few invalid packets "
		"are normal where a CoreSight buffer wrapped. Other damage that is too little for "
		"a warning leaves the recording unverified.",
	.remedy = "Copy the file again from its source. If that one is the same, update the tool "
		  "that wrote it.",
	.options = options,
	.state_size = sizeof(struct state),
	.trace = on_trace,
	.damage = on_damage,
	.finish = finish,
};
