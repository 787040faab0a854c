#include "common/check.h"

struct state {
	struct pv_tally from_zero;
	struct pv_tally to_zero;
	struct pv_tally holes;
	struct pv_tally operations_at_zero;
	struct pv_tally operations_to_zero;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;
	bool older_entry_is_real = false;

	if (sample->operation)
		pv_tally_sample(run,
				sample->ip ? &seen->operations_to_zero : &seen->operations_at_zero,
				sample, sample->ip);
	if (sample->event->decoded || sample->event->branch_stream)
		return;

	for (size_t i = sample->branch_count; i-- > 0;) {
		const struct pv_branch *branch = &sample->branches[i];

		if (!branch->from && !branch->to && older_entry_is_real)
			pv_tally_sample(run, &seen->holes, sample, sample->ip);
		older_entry_is_real |= branch->from || branch->to;
		if (!pv_branch_lacks_an_end(sample->event, branch))
			continue;
		if (branch->to)
			pv_tally_sample(run, &seen->from_zero, sample, branch->to);
		else
			pv_tally_sample(run, &seen->to_zero, sample, branch->from);
	}
}

static void report_operations(struct pv_run *run, const char *cause, const struct pv_tally *tally,
			      const char *what)
{
	const uint64_t total = pv_recording(run)->spe->records;

	/* A program can really call through a null pointer, but not again and again. */
	report(FINDING(run, cause, .severity = warning_if(tally->count > 1), .tally = tally,
		       .total = total,
		       .remedy.text = "perf passes such records on, so ignore address 0 in the "
				      "profile. Unless the program calls through a null pointer, "
				      "the hardware or its driver is at fault."),
	       "<SPE record|SPE records> {has|have} 0 as %s", what);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const char *repair = NULL;
	uint64_t total = 0;

	FOR_EACH_EVENT (event, recording)
		if (!event->decoded)
			total += event->totals.branch_entries;
	if (total || recording->spe->records)
		pv_examined(run);
	if (consumer_of(run)->converts)
		repair = pv_text(
			run,
			"Drop these entries, without making false ranges of their neighbours: %s.",
			pv_repair_command(run));

	report_operations(run, "spe-pc", &seen->operations_at_zero, "the instruction's address");
	report_operations(run, "spe-target", &seen->operations_to_zero, "a taken branch's target");
	report(FINDING(run, "from-zero", .tally = &seen->from_zero, .total = total,
		       .remedy.text = repair),
	       "<branch entry|branch entries> {comes|come} from address 0");
	report(FINDING(run, "to-zero", .tally = &seen->to_zero, .total = total,
		       .remedy.text = repair),
	       "<branch entry|branch entries> {goes|go} to address 0");
	report(FINDING(run, "hole", .severity = PV_NOTE, .tally = &seen->holes, .total = total,
		       .remedy.text = "AutoFDO's reader refuses such stacks. Run perfvet repair, "
				      "which drops these entries."),
	       "<branch entry|branch entries> {is|are} 0->0 with a real entry behind");
}

const struct pv_check pv_check_branch_from_zero = {
	.size = sizeof(struct pv_check),
	.id = "branch-from-zero",
	.message_id = "45aff96722044ee4a0af056664125482",
	.severity = PV_WARNING,
	.summary = "branch entries with address 0 at one end",
	.explanation =
		"POWER's branch history keeps targets and sources in separate words, and the "
		"kernel writes 0 when it has only one of the two. Converters then give weight to "
		"address 0, and AutoFDO counts the whole sample as unmapped. No kernel drops these "
		"entries yet.\n\n"
		"Some zeros are normal and are not reported: a trace decoder's mark for a gap, Arm "
		"BRBE's record of an exception or a return from one, and 0->0 padding at the end "
		"of a stack.",
	.remedy = "Run perfvet repair, which drops these entries without making false ranges of "
		  "their neighbours.",
	.sample_traits = PV_HAS_ZERO_BRANCH_END,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
