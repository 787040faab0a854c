#include "common/check.h"

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	uint64_t nearby = sample->ip;

	for (size_t i = 0; i < sample->branch_count; i++)
		if (sample->branches[i].to == PV_PLACEHOLDER_ADDRESS)
			nearby = sample->branches[i].from;
	pv_tally_sample(run, state, sample, nearby);
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t total = pv_recording(run)->totals.samples;
	const bool from_coresight = pv_tracer(pv_recording(run)) == PV_FORMAT_CORESIGHT;
	const char *repair = "Run perfvet repair, which makes these addresses 0.";

	if (total)
		pv_examined(run);
	report(FINDING(run, "placeholder", .tally = state, .total = total,
		       .remedy.text = from_coresight ? NULL : repair),
	       "<sample|samples> {has|have} 0xdeadbeefdeadbeef as a code address");
}

const struct pv_check pv_check_deadbeef_address = {
	.size = sizeof(struct pv_check),
	.id = "deadbeef-address",
	.message_id = "abf8d876ca8b4615809520e969ff8627",
	.severity = PV_WARNING,
	.summary = "perf's placeholder 0xdeadbeefdeadbeef in a code address",
	.explanation =
		"perf's CoreSight decoder sets each address to this placeholder until it knows the "
		"real one. Older versions write the placeholder into a sample when trace stops at "
		"an exception. Tools that expect 0 to mark a gap then see a branch to a wild "
		"address. The placeholder also shows that the decoder is old enough to make "
		"backwards ranges.\n\n"
		"Data addresses, registers and callchains are not searched, since programs use the "
		"same value to poison memory.",
	.remedy = "Decode the raw trace again with perf 6.12 or later, or run perfvet repair, "
		  "which makes these addresses 0.",
	.sample_traits = PV_HAS_PLACEHOLDER,
	.state_size = sizeof(struct pv_tally),
	.sample = on_sample,
	.finish = finish,
};
