#include <stdlib.h>

#include "common/stacks.h"

/* Of all stacks. An image with fewer gets a finding only while the rest add up to one. */
#define LEAST_IMAGE_PERCENT 1
#define MOST_FINDINGS 100

#define SUPPLY_BY_BUILD_ID "Supply the library with --symfs or --buildid-dir."
#define SUPPLY_BY_PATH                                                                            \
	"Supply the library with --symfs, or record with --buildid-mmap so that it can be found " \
	"by its build-id."

static bool is_break(const struct pv_stack_fault *fault)
{
	return fault->cause >= PV_CAUSE_FRAME_POINTER_REUSED &&
	       fault->cause <= PV_CAUSE_NO_UNWIND_TABLE;
}

static bool is_skip(const struct pv_stack_fault *fault)
{
	return fault->cause == PV_CAUSE_CALLER_SKIPPED;
}

static bool stops_elsewhere(const struct pv_stack_fault *fault)
{
	return fault->tally->examples[0].mapping->image != fault->image;
}

static const struct pv_runtime *runtime_of(struct pv_run *run, const struct pv_stack_fault *fault)
{
	return stops_elsewhere(fault) ? pv_image_runtime(run, fault->image)
				      : pv_mapping_runtime(run, fault->tally->examples[0].mapping);
}

/* Where the stacks stop. */
static const char *culprit_of(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_location *where = &fault->tally->examples[0];
	const struct pv_runtime *runtime = pv_mapping_runtime(run, where->mapping);
	const char *function = pv_function_name(run, where->mapping, where->address);
	const char *image = where->mapping->image->kind == PV_IMAGE_ANONYMOUS
				    ? pv_text(run, "code that %s made at run time",
					      runtime->makes_code ? runtime->name : "the program")
				    : where->mapping->image->path;

	return function ? pv_text(run, "%s (most in %s)", image, function) : image;
}

static const char *reason_for(const struct pv_stack_fault *fault)
{
	switch (fault->cause) {
	case PV_CAUSE_FRAME_POINTER_REUSED:
		return "keeps other data in the frame pointer register";
	case PV_CAUSE_FRAME_POINTER_UNSET:
		return "sets up no frame pointer, and has a caller that keeps none";
	case PV_CAUSE_ROOT_SKIPPED:
		return "sets up no frame pointer, which hides its caller";
	case PV_CAUSE_STALE_EPILOGUE_RULE:
		return "is sampled as it returns, where its unwind table misleads perf";
	case PV_CAUSE_NO_UNWIND_TABLE:
		return "has code that no unwind table covers";
	default:
		return "leads to no caller";
	}
}

static enum code_flaw flaw_of_chain(const struct pv_stack_fault *fault,
				    const struct pv_runtime *runtime)
{
	if (fault->image->kind == PV_IMAGE_ANONYMOUS && !runtime->makes_code)
		return FLAW_JIT_FRAME_POINTERS;
	if (runtime->kind == PV_RUNTIME_GO && fault->cause == PV_CAUSE_FRAME_POINTER_REUSED)
		return FLAW_GO_ASSEMBLY;
	if (fault->built_with_frame_pointers)
		return FLAW_SOME_FRAME_POINTERS;
	if (!fault->in_c_library)
		return FLAW_NO_FRAME_POINTERS;
	return fault->cause == PV_CAUSE_FRAME_POINTER_UNSET ? FLAW_C_LIBRARY_AND_CALLER
							    : FLAW_C_LIBRARY_FRAME_POINTERS;
}

static enum code_flaw flaw_of_dump(struct pv_run *run, const struct pv_stack_fault *fault,
				   const struct pv_runtime *runtime)
{
	const struct pv_location *where = &fault->tally->examples[0];

	if (fault->cause == PV_CAUSE_STALE_EPILOGUE_RULE)
		return FLAW_STALE_EPILOGUE_RULE;
	if (where->detail) /* which only these have */
		return FLAW_COMPILER_STUB;
	if (runtime->kind == PV_RUNTIME_CPYTHON &&
	    pv_naming_at(run, where->mapping, where->address) == PV_UNNAMED_JITDUMP)
		return FLAW_TABLE_IN_JITDUMP;
	return runtime->makes_code || fault->image->kind == PV_IMAGE_ANONYMOUS
		       ? FLAW_JIT_UNWIND_TABLE
		       : FLAW_NO_UNWIND_TABLE;
}

static enum code_flaw flaw_of_skip(const struct pv_stack_fault *fault,
				   const struct pv_runtime *runtime)
{
	if (fault->in_c_library && runtime->kind != PV_RUNTIME_GO)
		return FLAW_FRAMELESS_C_LIBRARY_LEAF;
	return fault->built_with_frame_pointers || runtime->kind == PV_RUNTIME_GO
		       ? FLAW_FRAMELESS_LEAF
		       : FLAW_FRAMELESS_CALLEE;
}

static struct remedy remedy_for(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_runtime *runtime = runtime_of(run, fault);
	const enum code_flaw flaw = is_skip(fault)  ? flaw_of_skip(fault, runtime)
				    : fault->dumped ? flaw_of_dump(run, fault, runtime)
						    : flaw_of_chain(fault, runtime);

	return remedy_for_code(run, flaw, fault->image, runtime);
}

/* The faults of one kind in one image. */
struct image_faults {
	const struct pv_stack_fault *lead; /* the one that the message describes */
	struct pv_tally tally;
};

/* Code that is seen to break stacks explains those that stop elsewhere, unless it is rare. */
static bool explains_better(const struct pv_stack_fault *fault, const struct pv_stack_fault *lead)
{
	return lead->cause == PV_CAUSE_FRAME_POINTER_UNSET &&
	       fault->cause != PV_CAUSE_FRAME_POINTER_UNSET &&
	       pv_percent(fault->tally->count, lead->tally->count) >= 5;
}

static int compare_counts(const void *left, const void *right)
{
	const struct image_faults *a = left;
	const struct image_faults *b = right;

	if (a->tally.count != b->tally.count)
		return a->tally.count < b->tally.count ? 1 : -1;
	return a->lead->image->index < b->lead->image->index ? -1 : 1;
}

struct faults_by_image {
	uint64_t stack_count; /* in all images, those too that there is no room for */
	size_t count;
	struct image_faults images[MOST_FINDINGS]; /* the largest first */
};

static void add_up(const struct pv_call_stacks *stacks,
		   bool (*counts)(const struct pv_stack_fault *), struct faults_by_image *ret)
{
	ret->stack_count = ret->count = 0;
	FOR_EACH_FAULT (fault, stacks) {
		struct image_faults *sum = ret->images;

		if (!counts(fault))
			continue;
		ret->stack_count += fault->tally->count;
		while (sum < ret->images + ret->count && sum->lead->image != fault->image)
			sum++;
		if (sum == ret->images + MOST_FINDINGS)
			continue;
		if (sum == ret->images + ret->count)
			ret->images[ret->count++] = (struct image_faults){ .lead = fault };
		if (explains_better(fault, sum->lead)) {
			sum->lead = fault;
			sum->tally.example_count = 0;
		}
		add_tally(&sum->tally, fault->tally);
	}
	qsort(ret->images, ret->count, sizeof(*ret->images), compare_counts);
}

/*
 * `rest` counts this image's stacks and those of all smaller ones. Whichever larger images are
 * suppressed, what is left thus keeps the severity that it deserves.
 */
static enum pv_severity severity_of_break(struct pv_run *run, uint64_t count, uint64_t rest,
					  uint64_t all)
{
	const uint64_t total = pv_call_stacks(run)->count;
	const enum pv_severity own = cut_stacks_severity(run, rest == all ? all : count);

	if ((double)(rest == all ? all : count) < pv_option_number(run, "min_count"))
		return (enum pv_severity)0;
	if (cut_stacks_are_harmful(run, rest))
		return PV_WARNING;
	if (!own && cut_stacks_severity(run, all) &&
	    pv_percent(count, total) >= LEAST_IMAGE_PERCENT)
		return PV_NOTE;
	return own;
}

static const char *break_of(struct pv_run *run, const struct pv_stack_fault *fault)
{
	if (stops_elsewhere(fault))
		return pv_text(run, "%s has code that keeps no frame pointer, so they stop in %s",
			       fault->image->path, culprit_of(run, fault));
	return pv_text(run, "%s %s", culprit_of(run, fault), reason_for(fault));
}

static const char *with_other_images(struct pv_run *run, uint64_t count, uint64_t all)
{
	const uint64_t total = pv_call_stacks(run)->count;

	if (pv_percent(all - count, total) < LEAST_IMAGE_PERCENT)
		return "";
	return pv_text(run, "; with other files, it is %s",
		       pv_percentage(run, pv_percent(all, total)));
}

static void report_breaks(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	struct faults_by_image faults;
	uint64_t rest;

	add_up(stacks, is_break, &faults);
	rest = faults.stack_count;
	for (const struct image_faults *sum = faults.images; sum < faults.images + faults.count;
	     rest -= sum++->tally.count) {
		const uint64_t count = sum->tally.count;
		const enum pv_severity severity =
			severity_of_break(run, count, rest, faults.stack_count);

		if (!severity)
			continue;
		report(FINDING(run, sum->lead->dumped ? "no-unwind-table" : "no-caller",
			       .severity = severity, .tally = &sum->tally, .total = stacks->count,
			       .image = sum->lead->image, .remedy = remedy_for(run, sum->lead)),
		       "<stack|stacks> never {reaches|reach} main: %s%s", break_of(run, sum->lead),
		       with_other_images(run, count, faults.stack_count));
	}
}

static void report_skips(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	struct faults_by_image faults;
	uint64_t rest;

	add_up(stacks, is_skip, &faults);
	rest = faults.stack_count;
	for (const struct image_faults *sum = faults.images; sum < faults.images + faults.count;
	     rest -= sum++->tally.count) {
		const uint64_t count = sum->tally.count;

		if (!reaches(run, (double)rest, "min_count") ||
		    !reaches(run, pv_percent(rest, stacks->count), "min_percent"))
			return;
		report(FINDING(run, "skipped-caller", .severity = PV_NOTE, .tally = &sum->tally,
			       .total = stacks->count, .image = sum->lead->image,
			       .remedy = remedy_for(run, sum->lead)),
		       "<stack|stacks> {reaches|reach} main but {lacks|lack} a caller: %s had set "
		       "up no frame%s",
		       culprit_of(run, sum->lead),
		       with_other_images(run, count, faults.stack_count));
	}
}

static void report_libunwind(struct pv_run *run, uint64_t total)
{
	const struct libunwind_losses *lost = libunwind_losses(run);

	if (lost->unindexed_image &&
	    reaches(run, pv_percent(lost->unindexed_dumps, total), "min_percent"))
		report(FINDING(run, "no-table-index", .severity = PV_NOTE,
			       .tally = PV_COUNT(lost->unindexed_dumps), .total = total,
			       .image = lost->unindexed_image,
			       .remedy = remedy_for_code(
				       run, FLAW_NO_TABLE_INDEX, lost->unindexed_image,
				       pv_image_runtime(run, lost->unindexed_image))),
		       "%s has unwind tables that .eh_frame_hdr does not list, so a perf that "
		       "unwinds with libunwind may cut <stack|stacks>",
		       lost->unindexed_image->path);
	if (lost->shadowed_image &&
	    reaches(run, pv_percent(lost->shadowed_dumps, total), "min_percent"))
		report(FINDING(run, "loaded-before-exec", .severity = PV_NOTE,
			       .tally = PV_COUNT(lost->shadowed_dumps), .total = total,
			       .image = lost->shadowed_image,
			       .remedy.text =
				       "Have perf start the program itself, with no shell or "
				       "wrapper between, or attach with -p once it runs."),
		       "%s lay at a lower address before an exec, so a perf that unwinds with "
		       "libunwind may cut <stack|stacks>",
		       lost->shadowed_image->path);
}

static const char *why_unknown(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_image *image = fault->image;

	if (!image)
		return "they start in code that the recording has no mapping for";
	switch (fault->cause) {
	case PV_CAUSE_TABLE_DAMAGED:
		return pv_text(run, "the unwind table of %s is damaged: %s; supply a sound copy",
			       image->path, fault->tally->examples[0].detail);
	case PV_CAUSE_OTHER_CODE:
		return pv_text(run, "the file for %s is not the one that ran", image->path);
	case PV_CAUSE_OTHER_MACHINE:
		return "only the stacks of x86-64 and AArch64 code are compared with its tables";
	case PV_CAUSE_UNPROVEN_ROOT:
		return pv_text(run,
			       "they end in %s with no sign of a break, as those of a coroutine "
			       "do, or those cut by a lowered kernel.perf_event_max_stack",
			       culprit_of(run, fault));
	default:
		return pv_text(run, "they go through %s; %s", image->path,
			       image->missing_reason ? image->missing_reason
						     : "supply it with --symfs");
	}
}

/*
 * A stack that ends in the C library has nearly always reached the code that starts a thread. Its
 * callbacks are the exception, so without the library there is a note and no skip.
 */
static void report_unknown(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	const bool for_graph = pv_recording(run)->consumer == PV_FOR_FLAMEGRAPH;
	const struct pv_stack_fault *largest = NULL;
	uint64_t count = 0;

	FOR_EACH_FAULT (fault, stacks) {
		if (fault->state != PV_STACK_UNKNOWN)
			continue;
		if (fault->cause != PV_CAUSE_ENDS_IN_C_LIBRARY) {
			largest = largest ? largest : fault;
			count += fault->tally->count;
		} else if (for_graph && fault->image->missing_reason &&
			   reaches(run, pv_percent(fault->tally->count, stacks->count),
				   "min_percent")) {
			report(FINDING(run, "c-library", .severity = PV_NOTE, .tally = fault->tally,
				       .total = stacks->count, .image = fault->image,
				       .remedy.text =
					       fault->image->build_id || asked_for_build_ids(run)
						       ? SUPPLY_BY_BUILD_ID
						       : SUPPLY_BY_PATH),
			       "<stack|stacks> {ends|end} in %s, and only that file can show that "
			       "nothing is lost",
			       fault->image->path);
		}
	}
	/* As much may be unknown as would be a warning if it were cut. */
	if (largest && cut_stacks_are_harmful(run, count) &&
	    (for_graph || largest->cause == PV_CAUSE_TABLE_DAMAGED || largest->dumped ||
	     largest->cause == PV_CAUSE_BINARY_MISSING))
		pv_skip(run, "%s of the stacks cannot be judged: %s",
			pv_percentage(run, pv_percent(count, stacks->count)),
			why_unknown(run, largest));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_call_stacks *stacks = pv_call_stacks(run);

	if (stacks->count == 0)
		return;

	pv_examined(run);
	report_breaks(run, stacks);
	report_skips(run, stacks);
	report_libunwind(run, stacks->count);
	report_unknown(run, stacks);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of user stacks from which there is a finding. With --for flamegraph, cut "
	  "stacks are a warning from this share: a tenth of the graph's width." },
	{ "min_count", PV_OPTION_COUNT, "10",
	  "The number of stacks from which there is a finding." },
	{ "warning_percent", PV_OPTION_PERCENT, "50",
	  "Without --for flamegraph, the share of user stacks that must be cut for a warning." },
	{ 0 },
};

const struct pv_check pv_check_callchain_broken = {
	.size = sizeof(struct pv_check),
	.id = "callchain-broken",
	.message_id = "53529f7ec34c4b799d06d3cd8f01835c",
	.severity = PV_WARNING,
	.summary = "call stacks that never reach main, or that lack a caller",
	.explanation =
		"With perf record -g, the kernel follows frame pointers. A function that keeps "
		"none hides its caller, or sends the kernel off into garbage, and the flame graph "
		"then shows time under the wrong parent or under none. The unwind tables of each "
		"binary say where the frame pointer was set up, so every user stack is compared "
		"with them. Stack dumps (--call-graph dwarf) are unwound, and break where code has "
		"no table. The finding names the image and the function where the walk went "
		"wrong.\n\n"
		"A stack is sound once it reaches main or its thread's start function. Cut stacks "
		"are counted over all images, together with those of stack-truncated. A missing "
		"caller is only a note, since leaf functions cause some in any build. Without the "
		"binary, or in code made at run time, a stack is cut only if it has no caller or "
		"ends where no thread can start. The check is skipped if too many stacks cannot be "
		"judged.",
	.remedy = "Build with -fno-omit-frame-pointer, or record with perf record --call-graph "
		  "dwarf.",
	.options = options,
	.start = pv_run_per_workload,
	.finish = finish,
};
