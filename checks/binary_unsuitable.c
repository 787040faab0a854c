#include <elf.h>

#include "common/check.h"

#define IF_NEWER \
	" If your AutoFDO is newer than 0.19, set this check's option old_autofdo to false instead."

/* A file that a converter will get, with what is known of it. */
struct candidate {
	struct pv_run *run;
	const struct pv_image *image;
	const struct pv_file_facts *facts;
	const char *converter;
};

static void object(const struct candidate *candidate, const char *cause, const char *problem,
		   const char *remedy)
{
	const struct pv_image *image = candidate->image;
	const struct pv_recording *recording = pv_recording(candidate->run);
	/* A copy that perfvet found by itself need not be the one that the converter gets. */
	const bool certain = image->source != PV_SOURCE_FOUND && recording->has_targets;

	report(FINDING(candidate->run, cause, .severity = warning_if(certain),
		       .tally = PV_COUNT(image->addresses), .total = recording->addresses,
		       .image = image, .remedy.text = remedy),
	       "%s cannot use %s: %s", candidate->converter, image->found_path, problem);
}

static void judge_for_bolt(const struct candidate *candidate)
{
	const struct pv_file_facts *facts = candidate->facts;

	if (facts->machine != EM_X86_64 && facts->machine != EM_AARCH64 &&
	    facts->machine != EM_RISCV)
		object(candidate, "machine", "BOLT does not support its processor",
		       "Use llvm-profgen, and give the profile to the compiler instead.");
	else if (facts->written_by_bolt && !facts->has_bolt_address_table)
		object(candidate, "bolt-output",
		       "BOLT wrote it without a table that leads back to the original addresses",
		       "Optimise with llvm-bolt --enable-bat and record that binary, or record the "
		       "binary that BOLT started from.");
}

static bool is_most(const struct candidate *candidate, uint64_t bytes, uint64_t all_bytes)
{
	return bytes && reaches(candidate->run, pv_percent(bytes, all_bytes), "min_percent");
}

static void judge_for_old_autofdo(struct candidate candidate,
				  const struct pv_executed_code *executed)
{
	candidate.converter = consumer_of(candidate.run)->oldest_name;
	if (executed && is_most(&candidate, executed->bytes_with_dwarf5, executed->bytes))
		object(&candidate, "dwarf-5", "it has DWARF 5, which gives an empty profile",
		       "Compile with -gdwarf-4." IF_NEWER);
	if (candidate.facts->linked_by_lld)
		object(&candidate, "lld", "lld linked it, which gives an empty profile",
		       "Link with -fuse-ld=bfd." IF_NEWER);
}

static void judge_dwarf(const struct candidate *candidate)
{
	struct pv_run *run = candidate->run;
	const struct pv_executed_code *executed = pv_executed_code(run, candidate->image);

	if (!candidate->facts->has_dwarf)
		object(candidate, "no-dwarf", "it has no DWARF, so the profile will be empty",
		       candidate->facts->written_by_bolt
			       ? "Optimise with llvm-bolt --update-debug-sections, which keeps the "
				 "DWARF, and record that binary."
			       : "Give the converter the file from before its debug information "
				 "was stripped. If it never had any, build with -g.");
	else if (executed && is_most(candidate, executed->bytes_without_dwarf, executed->bytes))
		object(candidate, "partial-dwarf",
		       pv_text(run, "%s of the code that ran has no DWARF, and gets no profile",
			       pv_percentage(run, pv_percent(executed->bytes_without_dwarf,
							     executed->bytes))),
		       "Compile all of the program with -g, its static libraries too.");
	else if (is_for(run, PV_FOR_AUTOFDO) && pv_option_number(run, "old_autofdo") > 0)
		judge_for_old_autofdo(*candidate, executed);
	else if (is_for(run, PV_FOR_LLVM_PROFGEN) && executed &&
		 is_most(candidate, executed->bytes_without_dwo, executed->bytes))
		object(candidate, "missing-dwo",
		       pv_text(run, "its DWARF was split off, and %s does not exist",
			       executed->missing_dwo),
		       "Convert where the binary was built, or pack its .dwo files into BINARY.dwp "
		       "with llvm-dwp and keep that beside it.");
}

/* perf2bolt and current AutoFDO find a renamed file by its build-id. */
static void judge_name(struct candidate candidate)
{
	struct pv_run *run = candidate.run;
	const struct pv_image *image = candidate.image;
	const char *recorded = pv_base_name(image->path);

	if (image->source != PV_SOURCE_BINARY || image->kind != PV_IMAGE_FILE ||
	    strcmp(recorded, pv_base_name(image->found_path)) == 0 ||
	    !is_most(&candidate, image->addresses, pv_recording(run)->addresses))
		return;
	if (is_for(run, PV_FOR_AUTOFDO) && pv_option_number(run, "old_autofdo") == 0)
		return;
	candidate.converter = consumer_of(run)->oldest_name;
	object(&candidate, "name",
	       pv_text(run, "it goes by the file's name, and the program ran as %s", recorded),
	       pv_text(run, "Give the converter a copy or a symlink that is named %s.", recorded));
}

static void judge(struct pv_run *run, const struct pv_image *image)
{
	const struct candidate candidate = { run, image, pv_file_facts(run, image),
					     consumer_of(run)->name };

	/* A file that is not the right build at all is left to wrong-image. */
	if (!candidate.facts || image->missing_reason || image->from_kcore)
		return;

	pv_examined(run);
	if (!candidate.facts->has_symbol_table)
		object(&candidate, "no-symbols", "its symbol table has been stripped", NULL);
	else if (is_for(run, PV_FOR_BOLT))
		judge_for_bolt(&candidate);
	else
		judge_dwarf(&candidate);
	if (!is_for(run, PV_FOR_BOLT))
		judge_name(candidate);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *busiest = NULL;

	if (recorder_of(run)->converts)
		return;

	FOR_EACH_IMAGE (image, recording) {
		if (recording->has_targets && image->target && image->addresses)
			judge(run, image);
		if (image->kind == PV_IMAGE_FILE)
			busiest = busier(busiest, image);
	}
	if (!recording->has_targets && busiest)
		judge(run, busiest);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "50",
	  "When only a part of the code that ran is affected, the share from which it is "
	  "reported." },
	{ "old_autofdo", PV_OPTION_FLAG, "true",
	  "Whether your AutoFDO is version 0.19, as Debian's is. Set it to false for a newer "
	  "one." },
	{ 0 },
};

const struct pv_check pv_check_binary_unsuitable = {
	.size = sizeof(struct pv_check),
	.id = "binary-unsuitable",
	.message_id = "5df650e9feac43c9baef1e6e23831dec",
	.severity = PV_WARNING,
	.summary = "the binary is the right build, but the converter cannot use it",
	.explanation =
		"All three converters need the binary's symbol table. llvm-profgen and AutoFDO "
		"also need DWARF for the code that ran, and without it they write an empty profile "
		"and exit with 0. llvm-profgen and AutoFDO 0.19 find the binary in the recording "
		"by its file name, so it must not have been renamed. AutoFDO 0.19 cannot read "
		"DWARF 5 or a binary that lld linked. perf2bolt supports only some processors, and "
		"takes BOLT's own output only if that was made with --enable-bat.\n\n"
		"This is a warning for a target that --binary, --symfs or --vmlinux supplied. It "
		"is a note for a copy that perfvet found by itself, and for the busiest image when "
		"there is no target.",
	.remedy = "Give the converter the file from before it was stripped. It has the same "
		  "build-id, so the recording is still good.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS,
	.finish = finish,
};
