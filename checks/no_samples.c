#include <perfvet/check.h>
#include <string.h>

static const char *name_busiest(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *busiest = NULL;

	for (size_t i = 0; i < recording->image_count; i++)
		if (recording->images[i]->addresses > (busiest ? busiest->addresses : 0))
			busiest = recording->images[i];
	if (!busiest)
		return "none is in any image";
	return pv_text(
		run, "the busiest image is %s, with %s", busiest->path,
		pv_percentage(run, pv_percent(busiest->addresses, recording->all_addresses)));
}

static void judge_targets(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->all_addresses;
	const uint64_t elsewhere = total - recording->addresses;

	if (recording->addresses == 0)
		pv_report(run,
			  PV_FINDING(.cause = "target", .tally = PV_COUNT(total), .total = total,
				     .remedy = "Name the image that is really busy with --target "
					       "and convert against that, or record while the "
					       "target runs."),
			  "no code address is in the target; %s", name_busiest(run));
	else if (recording->consumer == PV_FOR_BOLT &&
		 pv_percent(elsewhere, total) > pv_option_number(run, "bolt_foreign_percent"))
		pv_report(run,
			  PV_FINDING(.cause = "mostly-elsewhere", .severity = PV_NOTE,
				     .tally = PV_COUNT(elsewhere), .total = total,
				     .remedy = "Record only the target's process: perf record -b "
					       "-e cycles:u -p PID."),
			  "%s %s outside the target; %s",
			  pv_ratio(run, elsewhere, total, "code address", "code addresses"),
			  pv_plural(elsewhere, "is", "are"), name_busiest(run));
}

/* The last piece is written when perf exits, which may be just after the one before. */
static bool is_a_piece(const struct pv_recording *recording)
{
	return recording->command_line && strstr(recording->command_line, " --switch-output");
}

static void report_counts(struct pv_run *run)
{
	pv_report(
		run,
		PV_FINDING(.cause = "counts-only", .tally = PV_COUNT(1), .total = 1,
			   .remedy = "Record samples with perf record. This file is for perf "
				     "stat report."),
		"the file holds the counts of perf stat record, from which no profile can be made");
}

/* With --for, too-few-samples holds the count to what that consumer needs. */
static void judge_handful(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t samples = recording->totals.samples;
	const double handful = pv_option_number(run, "handful");

	if (recording->consumer || recording->trace_bytes || !recording->read_to_end ||
	    (double)samples > handful)
		return;
	pv_report(run,
		  PV_FINDING(.cause = "handful", .severity = PV_NOTE, .tally = PV_COUNT(samples),
			     .total = samples,
			     .remedy =
				     "Check that the program started and was busy, and record for "
				     "longer."),
		  "the recording has only %s, which is too few for a profile",
		  pv_quantity(run, samples, "sample", "samples"));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool empty = !recording->totals.samples && !recording->trace_bytes;

	(void)state;
	if (recording->counts_only && recording->consumer)
		report_counts(run);
	/* What damage has hidden is charged to the damage. */
	if (recording->counts_only || (empty && !recording->read_to_end))
		return;

	pv_examined(run);
	judge_handful(run);
	if (empty)
		pv_report(run,
			  PV_FINDING(.cause = "empty",
				     .severity = is_a_piece(recording) ? PV_NOTE : PV_WARNING,
				     .tally = PV_COUNT(1), .total = 1),
			  "the recording has no samples and no trace");
	else if (recording->has_targets && !recording->addresses && recording->undecoded_trace)
		pv_skip(run, "this kind of trace is not decoded, so it is unknown whether the "
			     "target is in it");
	else if (recording->has_targets && !recording->all_addresses)
		pv_skip(run,
			"no code address could be read, so it is unknown whether the target ran");
	else if (recording->has_targets)
		judge_targets(run);
}

static const struct pv_option options[] = {
	{ "handful", PV_OPTION_COUNT, "20",
	  "Without --for, up to so many samples are a note. Starting a program that does nothing "
	  "gives about ten." },
	{ "bolt_foreign_percent", PV_OPTION_PERCENT, "50",
	  "With --for bolt, the share outside the target above which it is a note. perf2bolt warns "
	  "at the same share." },
	{ 0 },
};

const struct pv_check pv_check_no_samples = {
	.size = sizeof(struct pv_check),
	.id = "no-samples",
	.message_id = "27461c14d938409984bc7184c64c1e81",
	.severity = PV_WARNING,
	.summary = "nothing was recorded, or nothing in the target",
	.explanation = "The recording has neither samples nor trace, or none in an image that "
		       "--target names. Converters then write an empty profile or report a "
		       "build-id mismatch. Often the hot code is in a shared library, or the "
		       "target is a wrapper.\n\nWith --for bolt there is also a note if most "
		       "samples belong to other programs, because perf2bolt warns of that. The "
		       "output of perf stat record never has samples, and is reported only with "
		       "--for. Without --for, a handful of samples is a note.",
	.remedy = "Record while the program is busy, with an event that this machine counts: perf "
		  "record -e cpu-clock works everywhere.",
	.options = options,
	.finish = finish,
};
