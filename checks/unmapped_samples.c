#include "common/check.h"

enum field {
	FIELD_IP,
	FIELD_CALLCHAIN,
	FIELD_BRANCH,
	FIELD_COUNT,
};

struct state {
	struct picked_samples by_ip;
	struct pv_tally by_quipper;
	uint64_t hidden; /* by a PID namespace, or with the kernel's address */
	uint64_t failures[FIELD_COUNT];
	bool records_lost;
	bool maps_timed_out;
};

static const char *const field_names[] = {
	[FIELD_IP] = "the sampled address",
	[FIELD_CALLCHAIN] = "a callchain frame",
	[FIELD_BRANCH] = "a branch end",
};

static bool find_unmapped(struct pv_run *run, const struct pv_sample *sample, enum field *ret_field,
			  uint64_t *ret_address)
{
	*ret_field = FIELD_IP;
	*ret_address = sample->ip;
	if (!sample->mapping)
		return true;

	*ret_field = FIELD_CALLCHAIN;
	for (size_t i = 0; i < sample->frame_count; i++) {
		*ret_address = sample->frames[i];
		if (*ret_address < PV_FIRST_CONTEXT_MARKER &&
		    !pv_mapping_at(run, sample, *ret_address))
			return true;
	}

	*ret_field = FIELD_BRANCH;
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct pv_branch *branch = &sample->branches[i];

		*ret_address = pv_mapping_at(run, sample, branch->from) ? branch->to : branch->from;
		if ((branch->from || branch->to) && !pv_mapping_at(run, sample, *ret_address))
			return true;
	}
	return false;
}

static bool is_charged_elsewhere(const struct pv_run *run, const struct pv_sample *sample)
{
	if (sample->ip == 0 || sample->ip == PV_PLACEHOLDER_ADDRESS ||
	    sample->traits & PV_HAS_HIDDEN_PID)
		return true;
	/* wrong-image says that it could not tell whose these are. */
	if (sample->operation && sample->mode == PV_MODE_USER && sample->pid == PV_UNKNOWN_ID)
		return true;
	return (sample->mode == PV_MODE_KERNEL || pv_is_kernel_address(run, sample->ip)) &&
	       (!pv_recording(run)->kernel_mapped || sample->event->exclude_kernel);
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;

	seen->records_lost |= record->kind == PV_RECORD_LOST && record->lost;
	seen->maps_timed_out |= record->kind == PV_RECORD_MAPPING &&
				record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT;
}

static struct remedy remedy_for_ips(struct pv_run *run, const struct pv_location *first)
{
	const struct state *seen = pv_file_state(run);
	const struct process_facts process = process_facts(run, first->pid);

	if (seen->maps_timed_out)
		return (struct remedy){
			"This follows from the proc-map-timeout finding. Fix that first.",
			.change.longer_map_timeout = true
		};
	if (seen->records_lost)
		return (struct remedy){
			"Mappings were probably among the lost records. Follow the remedy of the "
			"lost-records finding.",
			.change.larger_buffer = true
		};
	/* Whoever may attach to a process may read its maps, but they end with its main thread. */
	if (is_attached(run) && process.named && !process.program)
		return BY_HAND_AND_AGAIN(
			"The process's main thread had exited before perf attached, and perf reads "
			"the mappings only through that one. Let perf start the program, or keep "
			"its main thread waiting.");
	if (perf_starts_workload(run) && !pv_recording(run)->system_wide)
		return BY_HAND(
			"perf started the program, so it should have seen each mapping. Use the "
			"file as perf wrote it, and check whether the program moves its code with "
			"mremap().");
	return BY_HAND_AND_AGAIN(NULL);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;
	enum field field;
	uint64_t address;

	if (sample->mode >= PV_MODE_HYPERVISOR)
		return;

	if (!sample->mapping && !is_charged_elsewhere(run, sample))
		pick_sample(run, &seen->by_ip, sample);
	else if (!sample->mapping)
		seen->hidden += sample->traits & PV_HAS_HIDDEN_PID ||
				(sample->mode == PV_MODE_KERNEL && !sample->event->exclude_kernel);
	if (is_for(run, PV_FOR_AUTOFDO) && !sample->event->branch_stream && !sample->operation &&
	    find_unmapped(run, sample, &field, &address)) {
		seen->failures[field]++;
		pv_tally_sample(run, &seen->by_quipper, sample, address);
	}
}

/* The checks that those samples are charged to go by the file, in which they may be few. */
static void skip_if_hidden(struct pv_run *run, uint64_t hidden)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;

	if (2 * hidden > total && !recording->has_targets && !recorder_of(run)->stores_symbols &&
	    total + pv_idle_samples(run) + pv_unselected_samples(run) < pv_file_samples(run))
		pv_skip(run,
			"%s of the samples lie in code that was hidden from perf; record as root, "
			"in the host's PID namespace",
			pv_percentage(run, pv_percent(hidden, total)));
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t total = pv_recording(run)->totals.samples;
	const struct state *seen = state;
	const struct pv_share share = pv_largest_share(run, &seen->by_ip.weights);
	const bool many = share.samples > 1 && reaches(run, share.percent, "warning_percent");
	enum field worst = FIELD_IP;

	if (total)
		pv_examined(run);
	skip_if_hidden(run, seen->hidden);
	for (enum field field = FIELD_IP; field < FIELD_COUNT; field++)
		if (seen->failures[field] > seen->failures[worst])
			worst = field;

	if (reaches(run, share.percent, "note_percent"))
		report(FINDING(run, "ip", .severity = warning_if(many), .tally = &seen->by_ip.tally,
			       .total = total,
			       .remedy = remedy_for_ips(run, seen->by_ip.tally.examples)),
		       "<sample|samples> {lies|lie} outside every mapping%s",
		       pv_share_text(run, share, seen->by_ip.tally.count, total));
	else if (!reaches(run, 100 - pv_percent(seen->by_quipper.count, total),
			  "autofdo_mapped_percent"))
		report(FINDING(run, "autofdo-limit", .severity = PV_NOTE,
			       .tally = &seen->by_quipper, .total = total,
			       .remedy.text = "Nothing is needed unless another finding says so: "
					      "AutoFDO logs this and still writes a profile."),
		       "AutoFDO will log that too few samples were mapped: <sample|samples> "
		       "{has|have} something unmapped, mostly %s",
		       field_names[worst]);
}

static const struct pv_option options[] = {
	{ "note_percent", PV_OPTION_PERCENT, "1",
	  "The share of an event's profile from which it is a note. A process has a few as it "
	  "starts and exits." },
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "The share from which it is a warning. This is quipper's limit, applied only to each "
	  "sample's own address." },
	{ "autofdo_mapped_percent", PV_OPTION_PERCENT, "95",
	  "With --for autofdo, the share of samples that must be wholly mapped: quipper's limit." },
	{ 0 },
};

const struct pv_check pv_check_unmapped_samples = {
	.size = sizeof(struct pv_check),
	.id = "unmapped-samples",
	.message_id = "3a253e88df774e5ea2ab13916a2c2430",
	.severity = PV_WARNING,
	.summary = "samples at addresses that no mapping covers",
	.explanation =
		"No record says what was mapped at the sample's address when the sample was taken, "
		"so it cannot be given a file or a name. Either records were lost, or perf could "
		"not read the mappings of a process that was already running. Samples in guests "
		"are not counted. Nor are kernel samples when the kernel has no mapping, which "
		"kernel-map-hidden reports, or those that pid-namespace-hidden reports.\n\n"
		"With --for autofdo, the stricter rule of its reader, quipper, applies as well. A "
		"sample counts as mapped only if its address, every callchain frame and both ends "
		"of every branch are mapped. quipper expects that of 95% of the samples. Below "
		"that, AutoFDO logs an error but carries on, so this is only a note.",
	.remedy = "Let the recorder start the program, or run it as a user who may read "
		  "/proc/PID/maps of the processes that are already running.",
	.options = options,
	.sample_traits = PV_HAS_UNMAPPED_ADDRESS | PV_HAS_CALLCHAIN | PV_HAS_ZERO_BRANCH_END |
			 PV_HAS_PLACEHOLDER,
	.state_size = sizeof(struct state),
	.start = pv_run_per_workload,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
