#include "common/check.h"

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	if (sample->joins[0].kind == PV_JOIN_DUPLICATE)
		pv_tally_sample(run, state, sample, sample->branches[0].from);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);

	FOR_EACH_EVENT (event, recording)
		if (event->totals.joins && !event->decoded)
			pv_examined(run);
	report(FINDING(run, "repeat", .tally = state, .total = recording->totals.stacks),
	       "<branch stack|branch stacks> {has|have} the newest entry twice");
}

const struct pv_check pv_check_duplicated_top_entry = {
	.size = sizeof(struct pv_check),
	.id = "duplicated-top-entry",
	.message_id = "7a953c6d08954606a689d7aadba7cc44",
	.severity = PV_NOTE,
	.summary = "the newest branch entry repeats the one before it, which cannot have happened",
	.explanation =
		"Skylake and its relatives sometimes log the newest branch twice. AutoFDO and "
		"llvm-profgen drop the copy, but Propeller counts it. A branch cannot be taken "
		"twice in a row if it goes forward, or back by more than 4 KiB (AutoFDO's limit "
		"for a loop). The branch of a tight loop really does repeat, and is not counted.",
	.remedy = "This is normal for the processor, so recording again will not help. perfvet "
		  "repair drops the copies.",
	.sample_traits = PV_HAS_BROKEN_JOIN,
	.state_size = sizeof(struct pv_tally),
	.sample = on_sample,
	.finish = finish,
};
