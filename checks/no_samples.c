#include "common/check.h"

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	bool *malformed = state;

	*malformed |= damage->kind == PV_DAMAGE_SAMPLE || damage->kind == PV_DAMAGE_HEADER;
}

static const char *name_busiest(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *busiest = NULL;

	FOR_EACH_IMAGE (image, recording)
		busiest = busier(busiest, image);
	if (!busiest)
		return "none is in any image";
	return pv_text(
		run, "the busiest image is %s, with %s", busiest->path,
		pv_percentage(run, pv_percent(busiest->addresses, recording->all_addresses)));
}

/* Whether any event that recorded something was allowed to see kernel code, or user code. */
static bool sees_level(const struct pv_recording *recording, bool kernel)
{
	FOR_EACH_EVENT (event, recording)
		if ((event->totals.samples || event->trace_format) &&
		    !(kernel ? event->exclude_kernel : event->exclude_user))
			return true;
	return false;
}

static const char *remedy_for_idle_target(const struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *target = NULL;

	for (size_t i = 0; !target && i < recording->image_count; i++)
		target = recording->images[i]->target ? recording->images[i] : NULL;

	const bool kernel = target && is_kernel_code(target);

	if (!sees_level(recording, kernel))
		return kernel ? "The event leaves the kernel out. Record without its modifier u."
			      : "The event leaves user code out. Record without its modifier k.";
	if (target && pv_unselected_samples(run))
		return "Only what --workload names was looked at. Check that it runs the target.";
	if (target)
		return "The target was loaded, but idle. Name the image that is really busy, or "
		       "record while the target has work to do.";
	return "No process had the target loaded. Check its name, or record while the target runs.";
}

static const char *remedy_for_empty(struct pv_run *run)
{
	if (workload_never_started(run))
		return NEVER_STARTED;
	FOR_EACH_EVENT (event, pv_recording(run)) {
		if (event->trace_format)
			return "The tracer wrote nothing. Record while the program is busy, and "
			       "check any address filter.";
		if (event->type == PERF_TYPE_TRACEPOINT)
			return "The tracepoint never fired. Record while the program does what it "
			       "watches, and check any filter.";
		if (is_attached(run) && (is_timer(event) || event->type == PERF_TYPE_HARDWARE))
			return "Record while the process is busy. " OLDER_CHILDREN;
		if (is_timer(event))
			return "Check that the program was busy, and record for longer.";
	}
	return NULL;
}

static void judge_targets(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->all_addresses;
	const uint64_t elsewhere = total - recording->addresses;

	if (recording->addresses == 0)
		report(FINDING(run, "target", .tally = PV_COUNT(total), .total = total,
			       .remedy.text = remedy_for_idle_target(run)),
		       "no code address is in the target; %s", name_busiest(run));
	else if (recording->consumer == PV_FOR_BOLT &&
		 pv_percent(elsewhere, total) > pv_option_number(run, "bolt_foreign_percent"))
		report(FINDING(run, "mostly-elsewhere", .severity = PV_NOTE,
			       .tally = PV_COUNT(elsewhere), .total = total,
			       .remedy.text =
				       "perf2bolt uses only the rest. If other programs have these "
				       "samples, record just the target with -p PID."),
		       "<code address|code addresses> {is|are} outside the target; %s",
		       name_busiest(run));
}

/*
 * The last piece is written when perf exits, which may be just after the one before. Older versions
 * of perf store their arguments, which tell for the pieces of -a and -p too.
 */
static bool is_a_piece(const struct pv_recording *recording)
{
	return recording->later_piece ||
	       (recording->command_line && strstr(recording->command_line, " --switch-output"));
}

static void report_empty(struct pv_run *run)
{
	const bool piece = is_a_piece(pv_recording(run));
	const char *text =
		piece ? "This is one piece of perf record --switch-output. Use the others."
		      : remedy_for_empty(run);

	report(FINDING(run, "empty", .severity = warning_if(!piece),
		       .remedy = { text, .change.event = text ? NULL : "cpu-clock" }),
	       "the recording has no samples and no trace");
}

/* In that mode SPE only feeds the PMU's counters. */
static bool discards_records(const struct pv_recording *recording)
{
	FOR_EACH_EVENT (event, recording)
		if (event->trace_format == PV_FORMAT_ARM_SPE && event->config & PV_SPE_DISCARD)
			return true;
	return false;
}

static void judge_workloads(struct pv_run *run)
{
	const uint64_t total = pv_file_samples(run);
	const uint64_t idle = pv_idle_samples(run);
	const uint64_t unselected = pv_unselected_samples(run);

	if (idle + unselected == total)
		report(FINDING(run, "workload", .tally = PV_COUNT(unselected),
			       .total = total - idle,
			       .remedy.text =
				       "Check the recording without --workload to see the names of "
				       "its workloads."),
		       "nothing that --workload names has a sample");
	if (pv_percent(idle, total) > PV_IDLE_HOST_PERCENT)
		report(FINDING(run, "idle", .severity = PV_NOTE, .tally = PV_COUNT(idle),
			       .total = total,
			       .remedy.text =
				       "Nothing is needed. To judge its small workloads too, "
				       "record while the host is busy, or for longer."),
		       "the host was idle in <sample|samples>");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool empty =
		!pv_file_samples(run) && !has_flow_trace(recording) && !recording->spe->records;
	const bool *malformed = state;

	if (recording->counts_only && recording->consumer)
		report(FINDING(run, "counts-only",
			       .remedy.text = "Record samples with perf record."),
		       "the file holds the counts of perf stat record or perf sched stats, from "
		       "which no profile can be made");
	/* What damage has hidden is charged to the damage. */
	if (recording->counts_only || (empty && (!recording->read_to_end || *malformed)))
		return;
	if (empty && !recording->consumer && discards_records(recording))
		return;

	pv_examined(run);
	judge_workloads(run);
	if (empty)
		report_empty(run);
	else if (!recording->totals.samples && pv_unselected_samples(run))
		return;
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
	.explanation =
		"The recording has neither samples nor trace, or none in an image that --target "
		"names. Converters then write an empty profile or report a build-id mismatch. "
		"Often the hot code is in a shared library, or the target is a wrapper.\n\n"
		"With --for bolt there is also a note if most samples belong to other programs, "
		"because perf2bolt warns of that. The output of perf stat record never has "
		"samples, and is reported only with --for. An empty piece of perf record "
		"--switch-output is only a note.\n\n"
		"It is a warning if --workload names nothing that ran, and a note if the host was "
		"over 90% idle, since its small workloads then get only notes.",
	.remedy = "Record while the program is busy, with an event that this machine counts: -e "
		  "cpu-clock works everywhere.",
	.options = options,
	.state_size = sizeof(bool),
	.start = pv_run_on_judged_samples,
	.damage = on_damage,
	.finish = finish,
};
