#include "common/check.h"

static void judge_spe(struct pv_run *run, const struct pv_event *event)
{
	const char *filtering = pv_spe_branch_filtering(event);

	pv_examined(run);
	if (filtering)
		report(FINDING(run, "spe", .tally = PV_COUNT(event->totals.samples),
			       .total = event->totals.samples,
			       .remedy.text = "Record all branches, with no other filter: perf "
					      "record -e arm_spe_0/branch_filter=1/u."),
		       "the filters of %s %s", event->name, filtering);
}

static void finish(struct pv_run *run, void *state)
{
	FOR_EACH_EVENT (event, pv_recording(run)) {
		const bool call_stack = event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;

		if (event->trace_format == PV_FORMAT_ARM_SPE && event->totals.samples)
			judge_spe(run, event);
		if (event->totals.stacks == 0)
			continue;

		pv_examined(run);
		if (!event->every_branch && !event->decoded)
			report(FINDING(run, call_stack ? "call-stack" : "filter",
				       .tally = PV_COUNT(event->totals.stacks),
				       .total = event->totals.stacks,
				       .remedy = { recorder_of(run)->every_branch,
						   .change.every_branch = true }),
			       "the branch stacks of %s %s", event->name,
			       call_stack ? "are call stacks" : "leave out some kinds of branch");
	}
}

const struct pv_check pv_check_branch_filter_unsuitable = {
	.size = sizeof(struct pv_check),
	.id = "branch-filter-unsuitable",
	.message_id = "8ed26a2bd7644b4e98cd930d36362e40",
	.severity = PV_WARNING,
	.summary = "the branch stacks hold only some kinds of branch",
	.explanation =
		"Converters assume that the code between two neighbouring entries ran straight "
		"through, and none of them looks at the branch filter. With --call-graph lbr, or a "
		"-j filter narrower than any, other branches were taken between the recorded ones, "
		"so the converter counts code that did not run. Stacks that perf decoded from "
		"trace hold every branch, whatever their filter says, and are not reported.\n\n"
		"Arm SPE is reported if its filters drop all branches, or pick some by their "
		"events or their latency.",
	.remedy = "Record every branch: perf record -j any,u -e cycles:u -- COMMAND.",
	.consumers = PV_FOR_CONVERTERS,
	.finish = finish,
};
