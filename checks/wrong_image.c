#include "common/images.h"

#define USE_VMLINUX "Use the vmlinux and modules of the kernel that ran."
#define BETTER_KCORE "Better, record with perf record --kcore, which saves its running code."
#define SELF_PATCHING \
	"The running kernel patches its own code, so the file on disk differs from it."
#define READ_ANOTHER_FILE                                                                          \
	"The program ran in a container or a chroot, or was replaced, and perf read another file " \
	"at its path."
#define RECORD_BUILD_IDS                                                                           \
	"If the program ran in a container or a chroot, or was replaced, perf read the build-id "  \
	"of another file: record with perf record --buildid-mmap. Otherwise fetch the build that " \
	"ran by its build-id."

struct state {
	const struct pv_image *doubted_image; /* contradicted, but too seldom for an error */
	bool convicted;
	uint64_t undecided;
	const struct pv_image *undecided_image;
	struct pv_tally decoder_mismatches;
	/* Invalid packets and lost trace, each of which can cause a mismatch. */
	uint64_t decoder_gaps;
};

/* perf reads such a build-id when it exits, from whatever file it then finds at the path. */
static bool has_doubtful_build_id(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_FILE && image->identity_confirmed &&
	       !image->build_id_in_mapping;
}

static const char *extent_of(struct pv_run *run, const struct pv_contradiction *found)
{
	const bool counts_sites =
		found->kind == PV_EVIDENCE_FLOW || found->kind == PV_EVIDENCE_BRANCH;

	if (counts_sites && !found->widespread && found->sites == 1)
		return "one instruction seems to differ";
	if (counts_sites && !found->widespread)
		return pv_text(run, "about %s instructions seem to differ",
			       pv_number(run, found->sites));
	if (has_doubtful_build_id(found->image))
		return "it is another build, and the build-id that perf recorded is not of the "
		       "file that ran";
	return "it is another build";
}

static const char *remedy_for_kernel(const struct pv_run *run, const struct pv_contradiction *found)
{
	/* Only perf can save the running code, and a converter needs vmlinux all the same. */
	const bool kcore_helps = recorder_of(run)->saves_kernel_code &&
				 !(consumer_of(run)->converts && found->from_hardware);

	if (found->image->from_kcore)
		return found->widespread
			       ? "The kcore_dir is not of the kernel that ran. Keep the directory "
				 "as perf wrote it."
			       : "The kernel patched itself during the recording. Record again "
				 "while nothing switches tracepoints, probes or static keys.";
	if (found->widespread)
		return kcore_helps ? USE_VMLINUX " " BETTER_KCORE : USE_VMLINUX;
	if (kcore_helps)
		return SELF_PATCHING
			" Record with perf record --kcore and keep the whole directory.";
	return SELF_PATCHING " Expect errors at the places in the examples.";
}

static const char *remedy_for(const struct pv_run *run, const struct pv_contradiction *found)
{
	const struct pv_image *image = found->image;

	if (is_kernel_code(image))
		return remedy_for_kernel(run, found);
	if (!found->widespread)
		return "Only a few instructions differ: look at the examples. Use the file exactly "
		       "as it ran, before or after whatever edits it, and record with no probes or "
		       "breakpoints set.";
	if (has_doubtful_build_id(image) && asked_for_build_ids(run))
		return READ_ANOTHER_FILE " Supply the file that ran with --symfs.";
	if (has_doubtful_build_id(image))
		return READ_ANOTHER_FILE
			" Record with perf record --buildid-mmap, which has the kernel identify "
			"each file, and supply the file that ran with --symfs.";
	if (!image->build_id)
		return "Use the file that ran. The recording has no build-id by which to find it.";
	return NULL;
}

static void report_contradiction(struct pv_run *run, const struct pv_contradiction *found)
{
	static const char *const causes[] = {
		[PV_EVIDENCE_FLOW] = "flow",	   [PV_EVIDENCE_BRANCH] = "branch",
		[PV_EVIDENCE_LAYOUT] = "layout",   [PV_EVIDENCE_SEGMENT] = "layout",
		[PV_EVIDENCE_SAMPLES] = "samples",
	};
	const struct pv_image *image = found->image;
	const char *path = image->found_path;
	const char *extent = extent_of(run, found);
	const bool harmless = found->from_hardware && is_kernel_code(image) &&
			      (image->from_kcore || !found->widespread);
	const struct finding_draft *finding =
		FINDING(run, causes[found->kind], .severity = error_if(image->target && !harmless),
			.tally = found->tally, .total = found->compared, .image = image,
			.remedy.text = remedy_for(run, found));

	if (found->kind == PV_EVIDENCE_FLOW)
		report(finding, "the trace contradicts %s at <branch|branches>: %s", path, extent);
	else if (found->kind == PV_EVIDENCE_BRANCH && pv_recording(run)->spe->records)
		report(finding, "SPE records contradict %s at <operation|operations>: %s", path,
		       extent);
	else if (found->kind == PV_EVIDENCE_BRANCH)
		report(finding, "branch records contradict %s at <branch|branches>: %s", path,
		       extent);
	else if (found->kind == PV_EVIDENCE_LAYOUT)
		report(finding, "<sample|samples> lie where %s has no code: %s", path, extent);
	else if (found->kind == PV_EVIDENCE_SEGMENT)
		report(finding,
		       "<sample|samples> lie in a mapping that is not the size of the code in %s: "
		       "%s",
		       path, extent);
	else
		report(finding,
		       "<sampled or return address|sampled or return addresses> do not "
		       "fit the instructions of %s: %s",
		       path, extent);
}

static void report_isolated(struct pv_run *run, const struct pv_contradiction *found)
{
	report(FINDING(run, "isolated", .severity = PV_NOTE, .tally = found->tally,
		       .total = found->compared, .image = found->image,
		       .remedy.text = "Record again. If the same instruction is named, the file "
				      "does differ there."),
	       "the trace contradicts %s at <branch|branches>, which is too little to tell a wrong "
	       "file from damaged trace",
	       found->image->found_path);
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;

	if (record->decoder_error == PV_DECODER_MISMATCH)
		pv_tally_add(&seen->decoder_mismatches, 1, &record->where);
	seen->decoder_gaps += record->decoder_error == PV_DECODER_BAD_PACKET ||
			      record->decoder_error == PV_DECODER_LOST_TRACE;
}

static void report_decoder(struct pv_run *run, const struct state *seen)
{
	const struct pv_tally *tally = &seen->decoder_mismatches;

	report(FINDING(run, "decoder",
		       .severity = warning_if(tally->count > seen->decoder_gaps + 1),
		       .tally = tally, .total = tally->count,
		       .remedy.text = "Check the raw recording to find the file that differs, and "
				      "decode it again with the one that ran."),
	       "the decoder that wrote this file found [mismatch|mismatches] between the trace and "
	       "its binaries");
}

static void on_contradiction(struct pv_run *run, void *state, const struct pv_contradiction *found)
{
	struct state *seen = state;

	if (found->undecided && found->image->target) {
		seen->undecided += found->undecided;
		seen->undecided_image = found->image;
	}
	if (found->image->target && found->isolated)
		seen->doubted_image = found->image;
	seen->convicted |= found->image->target && !found->isolated && found->tally->count;
	if (found->isolated)
		report_isolated(run, found);
	else
		report_contradiction(run, found);
}

static void report_other_build(struct pv_run *run, const struct pv_image *image,
			       const char *found_id)
{
	const bool id_in_doubt =
		!image->build_id_in_mapping && image->sample_fit >= PV_SAMPLES_AGREE;
	const char *doubt =
		id_in_doubt ? "; the samples fit this file, so that build-id may be wrong" : "";
	const char *recorded =
		image->build_id_in_mapping
			? pv_text(run, "the one that ran had %s", image->build_id)
			: pv_text(run, "perf recorded %s for that path%s", image->build_id, doubt);

	report(FINDING(run, "build-id", .severity = error_if(image->target),
		       .tally = PV_COUNT(image->addresses),
		       .total = pv_recording(run)->all_addresses, .image = image,
		       .remedy.text =
			       id_in_doubt && !asked_for_build_ids(run) ? RECORD_BUILD_IDS : NULL),
	       "%s has build-id %s, but %s", image->found_path, found_id, recorded);
}

static void report_identity(struct pv_run *run, const struct pv_image *image)
{
	const struct pv_recording *recording = pv_recording(run);
	const char *found_id = image->found_build_id ?: "none";

	if (image->state == PV_IMAGE_OTHER_BUILD)
		report_other_build(run, image, found_id);
	else if (image->state == PV_IMAGE_REPLACED && recording->recorded_here)
		report(FINDING(run, "replaced", .severity = PV_NOTE,
			       .tally = PV_COUNT(image->addresses),
			       .total = recording->all_addresses, .image = image),
		       "%s has been replaced since the recording: its build-id was %s and is now "
		       "%s",
		       image->path, image->build_id, found_id);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	if (event->kind == PV_TRACE_SOURCE_END && event->source->undecodable)
		pv_skip(run, "OpenCSD cannot decode what the tracer of CPU %u was set to trace",
			event->source->cpu);
}

static void finish_file(struct pv_run *run, void *state)
{
	report_unmatched_binaries(run);
	report_unused_symfs(run);
	report_decoder(run, state);
	judge_file_coverage(run);
}

static void start(struct pv_run *run, void *state)
{
	pv_run_per_workload(run, state);
	pv_finish_file_with(run, finish_file);
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;

	FOR_EACH_IMAGE (image, pv_recording(run)) {
		report_identity(run, image);
		report_substitute(run, image);
	}
	judge_coverage(run);
	if (seen->doubted_image && !seen->convicted)
		pv_skip(run, "either %s is not the file that ran, or the trace is damaged",
			seen->doubted_image->found_path);
	else if (seen->undecided)
		pv_skip(run,
			"%s is contradicted %s where other code had been mapped before it, and the "
			"recording does not say which ran",
			seen->undecided_image->path,
			pv_quantity(run, seen->undecided, "time", "times"));
}

static const struct pv_option options[] = {
	{ "min_verified_percent", PV_OPTION_PERCENT, "50",
	  "The share of code addresses that must lie in a compared image for the check to pass. "
	  "Below it, the check is skipped." },
	{ 0 },
};

const struct pv_check pv_check_wrong_image = {
	.size = sizeof(struct pv_check),
	.id = "wrong-image",
	.message_id = "249dc775b7464d7f857ecc02b63fc3c2",
	.severity = PV_ERROR,
	.summary = "the binary at hand is not the one that ran",
	.explanation =
		"A converter looks up the recorded addresses in the binary that it is given. If "
		"that is a different build, it silently writes a wrong profile. A matching "
		"build-id does not prove that the code is the same, because kernels patch "
		"themselves and binaries are edited after linking. So perfvet also compares "
		"hardware trace and branch stacks with the code. The first example is the "
		"instruction that is most likely to differ.\n\n"
		"Plain samples are compared too, because for a container perf may store the "
		"build-id of the host's file. The mapping must have the size of the code, an x86 "
		"sample must lie at the start of an instruction, and a return address must follow "
		"a call. That can also prove a file that has no build-id.\n\n"
		"Interrupts, aborts, code generated at run time and the branches that perf makes "
		"up for exceptions are not used as evidence. One odd entry in a branch stack is "
		"not enough either: an instruction counts as wrong only if separate events "
		"contradict it and no entry agrees with it.\n\n"
		"A mismatch in an image outside --target is only a note. So is a mismatch between "
		"hardware branch stacks and a kernel that has the right build-id or differs only "
		"as its own patching would make it, since converters need vmlinux and lose only "
		"the patched places.",
	.remedy = "Use the build that ran: fetch it by build-id, or ship it with the recording "
		  "(perfvet collect, or perf archive).",
	.options = options,
	.state_size = sizeof(struct state),
	.start = start,
	.record = on_record,
	.trace = on_trace,
	.contradiction = on_contradiction,
	.finish = finish,
};
