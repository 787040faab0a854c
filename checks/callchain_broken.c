#include <stdlib.h>

#include "common/stacks.h"

/* Of all stacks. An image with fewer gets a finding only while the rest add up to one. */
#define LEAST_IMAGE_PERCENT 1
#define MOST_FINDINGS 100

#define SUPPLY_BY_BUILD_ID "Supply the library with --symfs or --buildid-dir."
#define SUPPLY_BY_PATH                                                                            \
	"Supply the library with --symfs, or record with --buildid-mmap so that it can be found " \
	"by its build-id."

enum loss {
	LOSS_NONE, /* or one that stack-truncated reports */
	LOSS_OF_MAIN,
	LOSS_OF_CALLER,
	LOSS_OF_NOTHING, /* a frame is shown twice */
};

static const struct cause {
	enum loss loss;
	const char *id;
	const char *reason; /* follows the name of the code */
} causes[] = {
	[PV_CAUSE_FRAME_POINTER_REUSED] = { LOSS_OF_MAIN, "no-caller",
					    "keeps other data in the frame pointer register" },
	[PV_CAUSE_FRAME_POINTER_UNSET] = { LOSS_OF_MAIN, "no-caller",
					   "sets up no frame pointer, and has a caller that "
					   "keeps none" },
	[PV_CAUSE_ROOT_SKIPPED] = { LOSS_OF_MAIN, "no-caller",
				    "sets up no frame pointer, which hides its caller" },
	[PV_CAUSE_NO_CALLER] = { LOSS_OF_MAIN, "no-caller", "leads to no caller" },
	[PV_CAUSE_STALE_EPILOGUE_RULE] = { LOSS_OF_MAIN, "no-unwind-table",
					   "is sampled as it returns, where its unwind table "
					   "misleads perf" },
	[PV_CAUSE_NO_UNWIND_TABLE] = { LOSS_OF_MAIN, "no-unwind-table",
				       "has code that no unwind table covers" },
	[PV_CAUSE_STACK_SWITCH] = { LOSS_OF_MAIN, "stack-switch",
				    "moves to another stack, and the dump holds only that one" },
	[PV_CAUSE_NO_TABLE_INDEX] = { LOSS_OF_MAIN, "no-table-index",
				      "has code that .eh_frame_hdr does not list, where "
				      "libunwind stops" },
	[PV_CAUSE_LOADED_BEFORE_EXEC] = { LOSS_OF_MAIN, "loaded-before-exec",
					  "lay at a lower address before an exec, which "
					  "misleads libunwind" },
	[PV_CAUSE_SIGNED_RETURN_ADDRESS] = { LOSS_OF_MAIN, "signed-return-address",
					     "signs its return addresses, and perf does not "
					     "remove the signatures" },
	[PV_CAUSE_CALLER_SKIPPED] = { LOSS_OF_CALLER, "skipped-caller", "had set up no frame" },
	[PV_CAUSE_SIGNAL] = { LOSS_OF_CALLER, "signal",
			      "ends a signal handler, and the chain leaves out the function "
			      "that the signal interrupted" },
	[PV_CAUSE_SIGNED_LINK_REGISTER] = { LOSS_OF_CALLER, "signed-link-register",
					    "had signed the link register, so perf shows the "
					    "caller as [unknown]" },
	[PV_CAUSE_LEAF_DOUBLED] = { LOSS_OF_NOTHING, "doubled-leaf",
				    "has made a call, and libunwind takes the stale link "
				    "register for its caller" },
};

static const struct cause *cause_of(const struct pv_stack_fault *fault)
{
	return &causes[fault->cause < COUNT_OF(causes) ? fault->cause : PV_CAUSE_NONE];
}

/* Where the stacks stop. */
static const char *place_of(struct pv_run *run, const struct pv_stack_fault *fault)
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
	if (a->lead->image != b->lead->image)
		return a->lead->image->index < b->lead->image->index ? -1 : 1;
	return a->lead->cause < b->lead->cause ? -1 : 1;
}

struct faults_by_image {
	uint64_t stack_count; /* in all images, those too that there is no room for */
	size_t count;
	struct image_faults images[MOST_FINDINGS]; /* the largest first */
};

static bool share_a_finding(const struct pv_stack_fault *a, const struct pv_stack_fault *b)
{
	return a->image == b->image && strcmp(cause_of(a)->id, cause_of(b)->id) == 0;
}

static void add_up(const struct pv_call_stacks *stacks, enum loss loss, struct faults_by_image *ret)
{
	ret->stack_count = ret->count = 0;
	FOR_EACH_FAULT (fault, stacks) {
		struct image_faults *sum = ret->images;

		if (cause_of(fault)->loss != loss)
			continue;
		ret->stack_count += fault->tally->count;
		while (sum < ret->images + ret->count && !share_a_finding(sum->lead, fault))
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
	const uint64_t judged = rest == all ? all : count;
	const enum pv_severity own = cut_stacks_severity(run, judged);

	if (!reaches(run, (double)judged, "min_count"))
		return (enum pv_severity)0;
	if (cut_stacks_are_harmful(run, rest))
		return PV_WARNING;
	if (!own && cut_stacks_severity(run, all) &&
	    pv_percent(count, total) >= LEAST_IMAGE_PERCENT)
		return PV_NOTE;
	return own;
}

static enum pv_severity severity_of(struct pv_run *run, enum loss loss, uint64_t count,
				    uint64_t rest, uint64_t all)
{
	const double percent = pv_percent(rest, pv_call_stacks(run)->count);

	if (loss == LOSS_OF_MAIN)
		return severity_of_break(run, count, rest, all);
	if (!reaches(run, (double)rest, "min_count") || !reaches(run, percent, "min_percent"))
		return (enum pv_severity)0;
	return warning_if(loss == LOSS_OF_CALLER && is_for(run, PV_FOR_FLAMEGRAPH) &&
			  reaches(run, percent, "gap_warning_percent"));
}

static const char *explanation_of(struct pv_run *run, const struct pv_stack_fault *fault)
{
	if (stops_elsewhere(fault))
		return pv_text(run, "%s has code that keeps no frame pointer, so they stop in %s",
			       fault->image->path, place_of(run, fault));
	return pv_text(run, "%s %s", place_of(run, fault), cause_of(fault)->reason);
}

static const char *with_other_images(struct pv_run *run, uint64_t count, uint64_t all)
{
	const uint64_t total = pv_call_stacks(run)->count;

	if (pv_percent(all - count, total) < LEAST_IMAGE_PERCENT)
		return "";
	return pv_text(run, "; with other causes and files, it is %s",
		       pv_percentage(run, pv_percent(all, total)));
}

static void report_faults(const struct finding_draft *finding, const struct pv_stack_fault *lead,
			  const char *why)
{
	if (is_cut_by_perf(lead))
		report(finding, "perf will cut <stack|stacks> as it unwinds {it|them}: %s", why);
	else if (cause_of(lead)->loss == LOSS_OF_MAIN)
		report(finding, "<stack|stacks> never {reaches|reach} main: %s", why);
	else if (cause_of(lead)->loss == LOSS_OF_CALLER)
		report(finding, "<stack|stacks> {reaches|reach} main but {lacks|lack} a caller: %s",
		       why);
	else
		report(finding, "perf will show the sampled function twice in <stack|stacks>: %s",
		       why);
}

static void report_loss(struct pv_run *run, const struct pv_call_stacks *stacks, enum loss loss)
{
	struct faults_by_image faults;
	uint64_t rest;

	add_up(stacks, loss, &faults);
	rest = faults.stack_count;
	for (const struct image_faults *sum = faults.images; sum < faults.images + faults.count;
	     rest -= sum++->tally.count) {
		const uint64_t count = sum->tally.count;
		const enum pv_severity severity =
			severity_of(run, loss, count, rest, faults.stack_count);

		if (severity)
			report_faults(FINDING(run, cause_of(sum->lead)->id, .severity = severity,
					      .tally = &sum->tally, .total = stacks->count,
					      .image = sum->lead->image,
					      .remedy = remedy_for_stacks(run, sum->lead)),
				      sum->lead,
				      pv_text(run, "%s%s", explanation_of(run, sum->lead),
					      with_other_images(run, count, faults.stack_count)));
	}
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
			       place_of(run, fault));
	default:
		return pv_text(run, "they go through %s; %s", image->path,
			       image->missing_reason ?: "supply it with --symfs");
	}
}

/*
 * A stack that ends in the C library has nearly always reached the code that starts a thread. Its
 * callbacks are the exception, so without the library there is a note and no skip.
 */
static void report_unknown(struct pv_run *run, const struct pv_call_stacks *stacks)
{
	const bool for_graph = is_for(run, PV_FOR_FLAMEGRAPH);
	const struct pv_stack_fault *largest = NULL;
	uint64_t count = 0;

	FOR_EACH_FAULT (fault, stacks) {
		if (fault->state != PV_STACK_UNKNOWN || is_cut_by_perf(fault))
			continue;
		if (fault->cause != PV_CAUSE_ENDS_IN_C_LIBRARY) {
			largest = largest ?: fault;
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
	report_loss(run, stacks, LOSS_OF_MAIN);
	report_loss(run, stacks, LOSS_OF_CALLER);
	report_loss(run, stacks, LOSS_OF_NOTHING);
	report_unknown(run, stacks);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of user stacks from which there is a finding. With --for flamegraph, cut "
	  "stacks are a warning from this share: a tenth of the graph's width." },
	{ "min_count", PV_OPTION_COUNT, "10",
	  "The number of stacks from which there is a finding." },
	{ "warning_percent", PV_OPTION_PERCENT, "25",
	  "Without --for flamegraph, the share of user stacks that must be cut for a warning." },
	{ "gap_warning_percent", PV_OPTION_PERCENT, "50",
	  "With --for flamegraph, the share of user stacks that must lack a caller for a "
	  "warning." },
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
		"are counted over all images, together with those of stack-truncated. A dump that "
		"the recording's own perf cannot unwind counts as cut. Leaf functions hide some "
		"callers in any build, so a missing caller is a warning only with --for "
		"flamegraph, from half of the stacks. Without the binary, or in code made at run "
		"time, a stack is cut only if it has no caller or ends where no thread can start. "
		"The check is skipped if too many stacks cannot be judged.",
	.remedy = "Build with -fno-omit-frame-pointer, or record with perf record --call-graph "
		  "dwarf.",
	.options = options,
	.start = pv_run_per_workload,
	.finish = finish,
};
