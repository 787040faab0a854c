#include "common/check.h"

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	pick_sample(run, state, sample);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_totals *totals = &pv_recording(run)->totals;
	const struct picked_samples *hidden = state;
	const struct pv_share share = pv_largest_share(run, &hidden->weights);
	const uint64_t count = hidden->tally.count;
	const bool many = share.samples > 1 && reaches(run, share.percent, "warning_percent");

	if (totals->samples > totals->kernel_samples)
		pv_examined(run);
	if (reaches(run, share.percent, "note_percent"))
		report(FINDING(run, "pid-zero", .severity = warning_if(many),
			       .tally = &hidden->tally, .total = totals->samples,
			       .remedy.change.again = true),
		       "<sample|samples> {is|are} in user code of processes that perf could not "
		       "see%s",
		       pv_share_text(run, share, count, totals->samples));
}

static const struct pv_option options[] = {
	{ "note_percent", PV_OPTION_PERCENT, "1",
	  "The share of an event's profile from which it is a note." },
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "The share from which it is a warning, as for unmapped-samples." },
	{ 0 },
};

const struct pv_check pv_check_pid_namespace_hidden = {
	.size = sizeof(struct pv_check),
	.id = "pid-namespace-hidden",
	.message_id = "08a97eff229546f6af3994604e691c0b",
	.severity = PV_WARNING,
	.summary = "user samples with process id 0, because perf ran in a PID namespace",
	.explanation =
		"perf recorded whole CPUs from inside a container. The kernel gives every process "
		"outside the container the id 0, so perf charges their samples to the idle task, "
		"swapper, and cannot name their code.\n\n"
		"Kernel samples with id 0 are those of the real idle task, and are not counted.",
	.remedy = "Run perf in the host's PID namespace (docker run --pid=host, or hostPID: true "
		  "in Kubernetes), or record the container's own processes with -p instead of -a.",
	.options = options,
	.sample_traits = PV_HAS_HIDDEN_PID,
	.state_size = sizeof(struct picked_samples),
	.start = pv_run_on_judged_samples,
	.sample = on_sample,
	.finish = finish,
};
