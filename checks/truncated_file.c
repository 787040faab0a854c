#include "common/check.h"

struct state {
	struct pv_tally cut;
	struct pv_tally unfinished;
	bool beyond_repair;
};

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	struct state *seen = state;

	if (damage->kind == PV_DAMAGE_CUT)
		seen->cut = *damage->tally;
	else if (damage->kind == PV_DAMAGE_UNFINISHED)
		seen->unfinished = *damage->tally;
	else if (damage->kind == PV_DAMAGE_HEADER || damage->kind == PV_DAMAGE_COMPRESSION)
		seen->beyond_repair = true;
}

static const char *offer_of_repair(struct pv_run *run, const struct state *seen)
{
	const struct pv_recording *recording = pv_recording(run);

	if (seen->beyond_repair || recording->parts_missing ||
	    (!recorder_of(run)->takes_perf_options && recording->compressed_records) ||
	    (!recording->totals.samples && !recording->trace_bytes))
		return "";
	if (consumer_of(run)->converts)
		return pv_text(run, " To convert what is left: %s.", pv_repair_command(run));
	return " perfvet repair makes what is left readable.";
}

static void report_incomplete(struct pv_run *run, const struct state *seen, const char *cause,
			      const struct pv_tally *tally, const char *remedy)
{
	report(FINDING(run, cause, .tally = tally, .total = tally->count,
		       .remedy.text = pv_text(run, "%s%s", remedy, offer_of_repair(run, seen))),
	       "the recording is incomplete: %s", tally->examples[0].detail);
}

static const char *remedy_for_cut(const struct pv_recording *recording)
{
	if (recording->parts_missing && recording->totals.samples)
		return "Copy the directory again, with all of its files.";
	if (recording->parts_missing)
		return "Keep the directory together, and name the directory instead of its data "
		       "file.";
	return "Copy the file again once the recorder has exited. If the original is just as "
	       "short, the recorder was killed or its disk was full.";
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;

	pv_examined(run);
	report_incomplete(run, seen, "cut", &seen->cut, remedy_for_cut(pv_recording(run)));
	report_incomplete(run, seen, "unfinished", &seen->unfinished,
			  workload_never_started(run)
				  ? NEVER_STARTED
				  : "Stop the recorder with SIGINT, leave it room on the disk, "
				    "and wait for it to exit before you publish the file.");
}

const struct pv_check pv_check_truncated_file = {
	.size = sizeof(struct pv_check),
	.id = "truncated-file",
	.message_id = "e5b3243087f1499697ab3a1774d25532",
	.severity = PV_ERROR,
	.summary = "the recording is cut short, or its recorder never finished it",
	.explanation =
		"perf writes the header's sizes and the build-ids only when it exits. If perf is "
		"killed, the disk fills up or a copy is interrupted, perf report refuses the file "
		"or reads only part of it. perfvet still checks every complete record.\n\n"
		"A pipe-mode recording has no end mark. If it is cut exactly between two records, "
		"it looks complete.",
	.remedy = "Stop perf with SIGINT, wait for it to exit, and publish the file by renaming "
		  "it. perfvet repair makes what is left readable.",
	.state_size = sizeof(struct state),
	.damage = on_damage,
	.finish = finish,
};
