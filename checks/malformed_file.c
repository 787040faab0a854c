#include <perfvet/check.h>
#include <perfvet/origin.h>

struct state {
	struct pv_tally bad_packets;
	uint64_t syncs;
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

static const char *remedy_for(const struct pv_recording *recording, enum pv_damage_kind kind)
{
	if (kind == PV_DAMAGE_BUILD_ID_TABLE && !pv_release_before(recording->recorder, 6, 12) &&
	    pv_release_before(recording->recorder, 6, 13))
		return "Early releases of perf 6.12 pad this table wrongly. Update perf and record "
		       "again.";
	return kinds[kind].remedy;
}

static const char *remedy_for_trace(const struct pv_recording *recording)
{
	if (recording->trace_format == PV_FORMAT_CORESIGHT && !recording->android)
		return "Record with a perf at least as new as the kernel, so that it describes the "
		       "tracer correctly, and with a larger AUX buffer.";
	return "Copy the file again from its source. If that one is the same, record again with a "
	       "larger AUX buffer.";
}

/* Each record stands alone, so a few bad ones spoil nothing else. */
static void report_spe(struct pv_run *run, const struct pv_tally *damaged)
{
	const uint64_t total = pv_recording(run)->spe->records;
	const bool many =
		pv_percent(damaged->count, total) >= pv_option_number(run, "spe_warning_percent");

	pv_report(run,
		  PV_FINDING(.cause = "spe", .severity = many ? PV_WARNING : PV_NOTE,
			     .tally = damaged, .total = total,
			     .remedy = "Record again. perf makes false samples of such records, "
				       "and says nothing. If the processor is newer than this "
				       "perfvet, update perfvet."),
		  "%s %s malformed",
		  pv_ratio(run, damaged->count, total, "SPE record", "SPE records"),
		  pv_plural(damaged->count, "is", "are"));
}

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	const struct pv_tally *tally = damage->tally;
	const uint64_t records = pv_recording(run)->records;
	const bool of_records =
		damage->kind == PV_DAMAGE_RECORD || damage->kind == PV_DAMAGE_SAMPLE;

	(void)state;
	if (damage->kind == PV_DAMAGE_SPE_RECORD)
		report_spe(run, tally);
	if (damage->kind >= sizeof(kinds) / sizeof(*kinds) || !kinds[damage->kind].cause)
		return;

	pv_report(run,
		  PV_FINDING(.cause = kinds[damage->kind].cause, .tally = tally,
			     .total = of_records && records > tally->count ? records : tally->count,
			     .remedy = remedy_for(pv_recording(run), damage->kind)),
		  "%s is malformed: %s", kinds[damage->kind].what, tally->examples[0].detail);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	(void)run;
	if (event->kind == PV_TRACE_BAD_PACKET)
		pv_tally_add(&seen->bad_packets, 1, &event->where);
	else if (event->kind == PV_TRACE_SOURCE_END)
		seen->syncs += event->source->syncs;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const bool many = seen->bad_packets.count > 1 &&
			  pv_percent(seen->bad_packets.count, seen->syncs) >=
				  pv_option_number(run, "trace_warning_percent");

	pv_examined(run);
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->unknown_fields && recording->events[i]->totals.samples)
			pv_skip(run,
				"samples of %s have fields that are newer than this perfvet; "
				"update it",
				recording->events[i]->name);

	pv_report(run,
		  PV_FINDING(.cause = "trace", .severity = many ? PV_WARNING : PV_NOTE,
			     .tally = &seen->bad_packets, .total = seen->syncs,
			     .remedy = remedy_for_trace(recording)),
		  "%s of trace between sync points %s in a packet that cannot be parsed",
		  pv_ratio(run, seen->bad_packets.count, seen->syncs, "stretch", "stretches"),
		  pv_plural(seen->bad_packets.count, "ends", "end"));
}

static const struct pv_option options[] = {
	{ "spe_warning_percent", PV_OPTION_PERCENT, "1",
	  "The share of Arm SPE records that must be malformed for a warning." },
	{ "trace_warning_percent", PV_OPTION_PERCENT, "25",
	  "It is a warning when at least this share of the sync points is followed by a bad "
	  "packet. A sound trace from an Arm test chip has 18%." },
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
		"where a decoder can start again. A few invalid packets are normal where a buffer "
		"wrapped.",
	.remedy = "Copy the file again from its source. If that one is the same, update the tool "
		  "that wrote it.",
	.options = options,
	.state_size = sizeof(struct state),
	.trace = on_trace,
	.damage = on_damage,
	.finish = finish,
};
