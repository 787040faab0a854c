#include <perfvet/callstack.h>
#include <perfvet/naming.h>
#include <perfvet/runtime.h>
#include <stdlib.h>
#include <string.h>

/* Of all stacks. An image with fewer gets a finding only while the rest add up to one. */
#define LEAST_IMAGE_PERCENT 1
#define MOST_FINDINGS 100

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

/* The converters cannot read stack dumps, and Android's recorders have options of their own. */
static const char *or_record_dumps(struct pv_run *run, const char *remedy)
{
	const struct pv_recording *recording = pv_recording(run);

	if (recording->consumer & PV_FOR_CONVERTERS)
		return remedy;
	return pv_text(run, "%s %s needs no frame pointers.", remedy,
		       recording->android ? "The recorder's DWARF mode"
					  : "perf record --call-graph dwarf");
}

static const char *frame_pointer_remedy(struct pv_run *run, const struct pv_stack_fault *fault,
					const struct pv_runtime *runtime)
{
	if (fault->image->kind == PV_IMAGE_ANONYMOUS && !runtime->makes_code)
		return "Have the code that the program makes keep a frame pointer in each "
		       "function.";
	if (runtime->kind == PV_RUNTIME_GO && fault->cause == PV_CAUSE_FRAME_POINTER_REUSED)
		return "Some of Go's assembly uses that register, and only Go's own profiler, "
		       "runtime/pprof, finds its callers. If the function is C, build with "
		       "CGO_CFLAGS=\"-O2 -fno-omit-frame-pointer\".";
	if (fault->built_with_frame_pointers)
		return or_record_dumps(
			run, "Only part of that file has frame pointers. Build the rest with them "
			     "too, such as its assembly and the libraries linked into it.");
	if (fault->in_c_library && fault->cause == PV_CAUSE_FRAME_POINTER_UNSET)
		return or_record_dumps(run, "Both the program and its C library have to be built "
					    "with -fno-omit-frame-pointer.");
	if (fault->in_c_library)
		return or_record_dumps(run, "Use a C library that was built with frame pointers.");
	if (runtime->kind == PV_RUNTIME_CPYTHON)
		return pv_text(run,
			       "%s With it, use -X perf_jit (3.13 or later), -k 1 and perf inject "
			       "--jit in place of -X perf.",
			       or_record_dumps(run, runtime->frame_pointer_remedy));
	if (runtime->kind == PV_RUNTIME_NATIVE || runtime->kind == PV_RUNTIME_RUST)
		return or_record_dumps(run, runtime->frame_pointer_remedy);
	return runtime->frame_pointer_remedy;
}

static const char *remedy_for(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_location *where = &fault->tally->examples[0];
	const struct pv_runtime *runtime = runtime_of(run, fault);

	if (!fault->dumped)
		return frame_pointer_remedy(run, fault, runtime);
	if (fault->cause == PV_CAUSE_STALE_EPILOGUE_RULE)
		return "This code has frame pointers, so record with perf record -g. For stack "
		       "dumps, build with -fomit-frame-pointer.";
	/* Only the compiler's stubs have a detail. */
	if (where->detail)
		return "No flag gives the compiler's stubs a table. Their time is that of starting "
		       "and ending processes, so read these stacks as that, or suppress the finding.";
	if (runtime->kind == PV_RUNTIME_CPYTHON &&
	    pv_naming_at(run, where->mapping, where->address) == PV_UNNAMED_JITDUMP)
		return "Python's jitdump has the unwind tables. `perf inject --jit` adds them to a "
		       "recording that was made with the monotonic clock.";
	if (runtime->makes_code && strstr(runtime->frame_pointer_remedy, "--call-graph fp"))
		return pv_text(run, "Code made at run time has no unwind tables. %s",
			       runtime->frame_pointer_remedy);
	if (runtime->makes_code || fault->image->kind == PV_IMAGE_ANONYMOUS)
		return pv_text(run,
			       "Code made at run time has no unwind tables, so record with perf "
			       "record -g, which follows frame pointers. %s",
			       runtime->makes_code ? runtime->frame_pointer_remedy : "");
	if (runtime->kind == PV_RUNTIME_RUST)
		return "Build with RUSTFLAGS='-C force-unwind-tables=yes', and do not strip "
		       ".eh_frame.";
	return "Build with -fasynchronous-unwind-tables, and do not strip .eh_frame. Hand-written "
	       "assembly needs .cfi directives.";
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

static void add_examples(struct pv_tally *sum, const struct pv_tally *tally)
{
	for (size_t i = 0; i < tally->example_count; i++)
		pv_tally_add(sum, 0, &tally->examples[i]);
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
	for (size_t i = 0; i < stacks->fault_count; i++) {
		const struct pv_stack_fault *fault = stacks->faults[i];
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
		sum->tally.count += fault->tally->count;
		add_examples(&sum->tally, fault->tally);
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
	const enum pv_severity own = pv_cut_stacks_severity(run, rest == all ? all : count);

	if ((double)(rest == all ? all : count) < pv_option_number(run, "min_count"))
		return (enum pv_severity)0;
	if (pv_cut_stacks_are_harmful(run, rest))
		return PV_WARNING;
	if (!own && pv_cut_stacks_severity(run, all) &&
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
		pv_report(run,
			  PV_FINDING(.cause = sum->lead->dumped ? "no-unwind-table" : "no-caller",
				     .severity = severity, .tally = &sum->tally,
				     .total = stacks->count, .image = sum->lead->image,
				     .remedy = remedy_for(run, sum->lead)),
			  "%s never %s main: %s%s",
			  pv_ratio(run, count, stacks->count, "stack", "stacks"),
			  pv_plural(count, "reaches", "reach"), break_of(run, sum->lead),
			  with_other_images(run, count, faults.stack_count));
	}
}

static const char *skip_remedy(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_runtime *runtime =
		pv_mapping_runtime(run, fault->tally->examples[0].mapping);

	if (runtime->kind == PV_RUNTIME_GO)
		return "Go gives small leaf functions no frame, and has no option to change that. "
		       "Their time appears under their caller's caller.";
	if (!fault->built_with_frame_pointers && !fault->in_c_library)
		return or_record_dumps(run, runtime->frame_pointer_remedy);
	if (fault->in_c_library || runtime->kind != PV_RUNTIME_NATIVE)
		return or_record_dumps(run, "Even a build with frame pointers may leave them out "
					    "of small leaf functions.");
	return or_record_dumps(
		run, "Make sure that every part of that file is compiled with "
		     "-fno-omit-frame-pointer. Small leaf functions may get no frame even then.");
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

		if ((double)rest < pv_option_number(run, "min_count") ||
		    pv_percent(rest, stacks->count) < pv_option_number(run, "min_percent"))
			return;
		pv_report(run,
			  PV_FINDING(.cause = "skipped-caller", .severity = PV_NOTE,
				     .tally = &sum->tally, .total = stacks->count,
				     .image = sum->lead->image,
				     .remedy = skip_remedy(run, sum->lead)),
			  "%s %s main but %s a caller: %s had set up no frame%s",
			  pv_ratio(run, count, stacks->count, "stack", "stacks"),
			  pv_plural(count, "reaches", "reach"), pv_plural(count, "lacks", "lack"),
			  culprit_of(run, sum->lead),
			  with_other_images(run, count, faults.stack_count));
	}
}

static const char *missing_index_remedy(struct pv_run *run, const struct pv_image *image)
{
	const struct pv_runtime *runtime = pv_image_runtime(run, image);

	if (runtime->kind == PV_RUNTIME_GO)
		return runtime->frame_pointer_remedy;
	return "Build with -fasynchronous-unwind-tables -Wl,--eh-frame-hdr, or read the recording "
	       "with a perf that unwinds with libdw.";
}

static void report_missing_index(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	if (!stacks->unindexed_image || pv_percent(stacks->unindexed_dumps, stacks->count) <
						pv_option_number(run, "min_percent"))
		return;
	pv_report(run,
		  PV_FINDING(.cause = "no-table-index", .severity = PV_NOTE,
			     .tally = PV_COUNT(stacks->unindexed_dumps), .total = stacks->count,
			     .image = stacks->unindexed_image,
			     .remedy = missing_index_remedy(run, stacks->unindexed_image)),
		  "%s has unwind tables that .eh_frame_hdr does not list, so a perf that unwinds "
		  "with libunwind may cut %s",
		  stacks->unindexed_image->path,
		  pv_ratio(run, stacks->unindexed_dumps, stacks->count, "stack", "stacks"));
}

static void report_stale_loads(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	if (!stacks->shadowed_image || pv_percent(stacks->shadowed_dumps, stacks->count) <
					       pv_option_number(run, "min_percent"))
		return;
	pv_report(run,
		  PV_FINDING(.cause = "loaded-before-exec", .severity = PV_NOTE,
			     .tally = PV_COUNT(stacks->shadowed_dumps), .total = stacks->count,
			     .image = stacks->shadowed_image,
			     .remedy = "Have perf start the program itself, with no shell or "
				       "wrapper between, or attach with -p once it runs."),
		  "%s lay at a lower address before an exec, so a perf that unwinds with libunwind "
		  "may cut %s",
		  stacks->shadowed_image->path,
		  pv_ratio(run, stacks->shadowed_dumps, stacks->count, "stack", "stacks"));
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

	for (size_t i = 0; i < stacks->fault_count; i++) {
		const struct pv_stack_fault *fault = stacks->faults[i];

		if (fault->state != PV_STACK_UNKNOWN)
			continue;
		if (fault->cause != PV_CAUSE_ENDS_IN_C_LIBRARY) {
			largest = largest ? largest : fault;
			count += fault->tally->count;
		} else if (for_graph && fault->image->missing_reason &&
			   pv_percent(fault->tally->count, stacks->count) >=
				   pv_option_number(run, "min_percent")) {
			pv_report(
				run,
				PV_FINDING(.cause = "c-library", .severity = PV_NOTE,
					   .tally = fault->tally, .total = stacks->count,
					   .image = fault->image,
					   .remedy =
						   fault->image->build_id
							   ? "Supply the library with --symfs or "
							     "--buildid-dir."
							   : "Supply the library with --symfs, or "
							     "record with --buildid-mmap so that "
							     "it can be found by its build-id."),
				"%s %s in %s, and only that file can show that nothing is lost",
				pv_ratio(run, fault->tally->count, stacks->count, "stack",
					 "stacks"),
				pv_plural(fault->tally->count, "ends", "end"), fault->image->path);
		}
	}
	/* As much may be unknown as would be a warning if it were cut. */
	if (largest && pv_cut_stacks_are_harmful(run, count) &&
	    (for_graph || largest->cause == PV_CAUSE_TABLE_DAMAGED || largest->dumped ||
	     largest->cause == PV_CAUSE_BINARY_MISSING))
		pv_skip(run, "%s of the stacks cannot be judged: %s",
			pv_percentage(run, pv_percent(count, stacks->count)),
			why_unknown(run, largest));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_call_stacks *stacks = pv_call_stacks(run);

	(void)state;
	if (stacks->count == 0)
		return;

	pv_examined(run);
	report_breaks(run, stacks);
	report_skips(run, stacks);
	report_missing_index(run, stacks);
	report_stale_loads(run, stacks);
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
	.explanation = "With perf record -g, the kernel follows frame pointers. A function that "
		       "keeps none hides its caller, or sends the kernel off into garbage, and the "
		       "flame graph then shows time under the wrong parent or under none. The "
		       "unwind tables of each binary say where the frame pointer was set up, so "
		       "every user stack is compared with them. Stack dumps (--call-graph dwarf) "
		       "are unwound, and break where code has no table. The finding names the "
		       "image and the function where the walk went wrong.\n\n"
		       "A stack is sound once it reaches main or its thread's start function. Cut "
		       "stacks are counted over all images, together with those of "
		       "stack-truncated. A missing caller is only a note, since leaf functions "
		       "cause some in any build. Without the binary, or in code made at run time, "
		       "a stack is cut only if it has no caller or ends where no thread can start. "
		       "The check is skipped if too many stacks cannot be judged.",
	.remedy = "Build with -fno-omit-frame-pointer, or record with perf record --call-graph "
		  "dwarf.",
	.options = options,
	.finish = finish,
};
