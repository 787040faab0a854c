#include "common/check.h"

#define DO_NOT_SHARE "Do not share the file with anyone who should not know the kernel's layout."

struct state {
	struct picked_samples ips;
	struct pv_tally sources;
	struct pv_tally targets;
};

static bool filters_branches(const struct pv_event *event)
{
	return event->user_branches_only && !event->decoded;
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (sample->mode >= PV_MODE_HYPERVISOR || sample->event->decoded)
		return;

	if (sample->event->exclude_kernel && pv_is_kernel_address(run, sample->ip))
		pick_sample(run, &seen->ips, sample);
	for (size_t i = 0; filters_branches(sample->event) && i < sample->branch_count; i++) {
		const struct pv_branch *branch = &sample->branches[i];

		if (pv_is_kernel_address(run, branch->to))
			pv_tally_sample(run, &seen->targets, sample, branch->to);
		else if (pv_is_kernel_address(run, branch->from))
			pv_tally_sample(run, &seen->sources, sample, branch->from);
	}
}

/* Only Intel's precise sampling can both avoid skid and leave the kernel out. */
static bool could_be_precise(const struct pv_run *run, const struct pv_event *event)
{
	const char *cpu = pv_recording(run)->cpu_model;

	return event->precise_ip == 0 && event->type != PERF_TYPE_SOFTWARE && cpu &&
	       strstr(cpu, "Intel") && recorder_of(run)->takes_perf_options;
}

static struct remedy remedy_for_ips(const struct pv_run *run, const struct pv_event *event,
				    bool many)
{
	/* The timer records no branches. */
	if (many && event->type != PERF_TYPE_SOFTWARE &&
	    !(event->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return (struct remedy){
			"These samples stand for user code that the profile does not show. Sample "
			"with the timer, which has no skid: -e cpu-clock:u.",
			.change.event = "cpu-clock:u"
		};
	if (could_be_precise(run, event))
		return BY_HAND("Make the event precise, as in cycles:upp. " DO_NOT_SHARE);
	return BY_HAND(DO_NOT_SHARE);
}

static void report_ips(struct pv_run *run, const struct state *seen, uint64_t samples)
{
	const struct pv_share share = pv_largest_share(run, &seen->ips.weights);
	const uint64_t count = seen->ips.tally.count;
	const bool many = share.samples >= FEWEST_SAMPLES &&
			  reaches(run, share.percent, "ip_warning_percent");

	if (!share.event || !reaches(run, share.percent, "ip_note_percent"))
		return;

	report(FINDING(run, "ip", .severity = warning_if(many), .tally = &seen->ips.tally,
		       .total = samples, .remedy = remedy_for_ips(run, share.event, many)),
	       "<user-only sample|user-only samples> {has|have} a kernel address%s",
	       pv_share_text(run, share, count, samples));
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	uint64_t samples = 0;
	uint64_t entries = 0;

	FOR_EACH_EVENT (event, pv_recording(run)) {
		samples += event->exclude_kernel && !event->decoded ? event->totals.samples : 0;
		entries += filters_branches(event) ? event->totals.branch_entries : 0;
	}
	if (samples || entries)
		pv_examined(run);

	report_ips(run, seen, samples);
	report(FINDING(run, "source", .tally = &seen->sources, .total = entries),
	       "<user-only branch entry|user-only branch entries> {comes|come} from the kernel");
	report(FINDING(run, "target",
		       .severity = warning_if(reaches(run, pv_percent(seen->targets.count, entries),
						      "warning_percent")),
		       .tally = &seen->targets, .total = entries,
		       .remedy.text = "The branch filter did not work: report that with the CPU "
				      "model and kernel version. " DO_NOT_SHARE),
	       "<user-only branch entry|user-only branch entries> {goes|go} into the kernel");
}

static const struct pv_option options[] = {
	{ "ip_note_percent", PV_OPTION_PERCENT, "1",
	  "The share of an event's profile that must be in the kernel for a note. Most user-only "
	  "recordings have a little." },
	{ "ip_warning_percent", PV_OPTION_PERCENT, "20", "The share from which it is a warning." },
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "The share of branch entries with a kernel target from which it is a warning. perf's own "
	  "test allows none; this is quipper's limit on unmapped samples." },
	{ 0 },
};

const struct pv_check pv_check_kernel_address_in_user_profile = {
	.size = sizeof(struct pv_check),
	.id = "kernel-address-in-user-profile",
	.message_id = "5cd98784ccce479faf74ecc815d9df1f",
	.severity = PV_NOTE,
	.summary = "kernel addresses in a recording of user code only",
	.explanation =
		"x86 processors filter branches by their target. On most kernels, a return from "
		"the kernel to user code is therefore recorded with its kernel source address. A "
		"sample's own address can also land in the kernel when the interrupt is late, "
		"which is called skid. Either reveals where the kernel is loaded, and counts "
		"against AutoFDO's limit on unmapped samples.\n\n"
		"A branch whose target is in the kernel means that the filter did not work. That "
		"is a warning when it is common, and so is skid that takes a large part of the "
		"profile.",
	.remedy = "These do no harm to a profile of user code. On x86, recent stable kernels leave "
		  "them out (6.12.97 for AMD, 6.12.110 for Intel). " DO_NOT_SHARE,
	.options = options,
	.sample_traits = PV_HAS_KERNEL_ADDRESS,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
