#include <time.h>

#include "common/check.h"

/* A share of fewer samples than this is chance. */
#define FEWEST_SAMPLES 10
#define MOST_RUNTIMES 8

#define KEEP_THE_MAP "Then put perf-PID.map from /tmp beside the recording."

/* Why some samples have no name. Code made at run time has no image to speak of. */
struct cause {
	enum pv_naming naming;
	const struct pv_image *image; /* or NULL */
	struct picked_samples unnamed;
	uint64_t by_callers; /* of those, the ones whose own function has a name */
	bool harmful; /* it is worth a warning */
	struct runtime_count {
		const struct pv_runtime *runtime;
		uint64_t samples;
	} runtimes[MOST_RUNTIMES];
	struct cause *next;
};

struct unnamed_state {
	struct picked_samples all;
	struct picked_samples unreadable;
	struct cause *causes;
	const struct pv_mapping *python_trampolines;
};

static void count_runtime(struct cause *cause, const struct pv_runtime *runtime)
{
	struct runtime_count *entry = cause->runtimes;

	while (entry->runtime && entry->runtime != runtime &&
	       entry < cause->runtimes + MOST_RUNTIMES - 1)
		entry++;
	entry->runtime = runtime;
	entry->samples++;
}

static bool for_flamegraph(const struct pv_run *run)
{
	return pv_recording(run)->consumer == PV_FOR_FLAMEGRAPH;
}

/* Nothing can be done about the vDSO, and pid-namespace-hidden has the samples with no process. */
static bool is_judged(const struct pv_sample *sample, const struct pv_image *image)
{
	return image->target && image->kind != PV_IMAGE_VDSO &&
	       !(sample->traits & PV_HAS_HIDDEN_PID);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const bool own =
		(sample->traits & PV_HAS_UNNAMED_IP) && is_judged(sample, sample->mapping->image);
	struct unnamed_state *seen = state;

	if (!own && !(sample->traits & PV_HAS_UNNAMED_CALLERS))
		return;

	const uint64_t address = own ? sample->ip : unnamed_caller(run);
	const struct pv_mapping *mapping =
		own ? sample->mapping : pv_mapping_at(run, sample, address);
	const enum pv_naming naming = own ? sample->naming : pv_naming_at(run, mapping, address);
	const struct pv_image *image =
		mapping->image->kind == PV_IMAGE_ANONYMOUS ? NULL : mapping->image;

	if (!is_judged(sample, mapping->image))
		return;
	if (naming == PV_NAMING_MAP_UNREADABLE) {
		pick_sample(run, &seen->unreadable, sample);
		return;
	}

	struct cause *cause = pv_keyed_state(
		run, (uint64_t)(image ? image->index : 0) << 8 | naming, sizeof(*cause));

	if (!cause->naming) {
		*cause = (struct cause){ .naming = naming, .image = image, .next = seen->causes };
		seen->causes = cause;
	}
	pick_sample(run, &seen->all, sample);
	pv_tally_sample(run, &cause->unnamed.tally, sample, address);
	pv_weigh(run, &cause->unnamed.weights, sample);
	cause->by_callers += !own;
	if (!image)
		count_runtime(cause, pv_mapping_runtime(run, mapping));
}

static double percent_of(const struct pv_run *run, const struct picked_samples *unnamed)
{
	return unnamed->tally.count ? pv_largest_share(run, &unnamed->weights).percent : 0;
}

static bool is_cured_by_a_file(const struct cause *cause)
{
	return cause->image || cause->naming == PV_UNNAMED_NO_MAP ||
	       cause->naming == PV_UNNAMED_CONTAINER_MAP;
}

/* Where a file would cure it, the recording itself may be sound, and only cannot be judged yet. */
static void report_unnamed(struct pv_run *run, const struct cause *cause, const char *id,
			   const char *reason, struct remedy remedy)
{
	const struct picked_samples *unnamed = &cause->unnamed;
	const uint64_t samples = unnamed->tally.count;
	const uint64_t total = pv_recording(run)->totals.samples;
	const bool skip = cause->harmful && !for_flamegraph(run) && is_cured_by_a_file(cause);

	report(FINDING(run, id, .severity = warning_if(cause->harmful && !skip),
		       .tally = &unnamed->tally, .total = total, .image = cause->image,
		       .remedy = remedy),
	       "<sample|samples>%s {gets|get} no function name%s, because %s",
	       pv_share_text(run, pv_largest_share(run, &unnamed->weights), samples, total),
	       !cause->by_callers	      ? ""
	       : cause->by_callers == samples ? " for half or more of the callers"
					      : " for the sampled code or its callers",
	       reason);
	if (skip)
		pv_skip(run, "over half of the samples get no function name: %s", reason);
}

static void report_deleted(struct pv_run *run, const struct cause *cause)
{
	const char *path = cause->image->path;

	report_unnamed(
		run, cause, "deleted",
		pv_text(run, "perf looks for a file called \"%s (deleted)\"", path),
		stacks_first(
			run,
			BY_HAND(pv_text(
				run,
				"Copy %s to \"DIR%s (deleted)\", and give --symfs DIR to perf and perfvet.",
				cause->image->found_path, path))));
}

static void report_container_map(struct pv_run *run, const struct cause *cause)
{
	const struct pv_location *example = cause->unnamed.tally.examples;
	const char *path = perf_map_path(run, example->mapping, example->address);
	const uint32_t pid = example->mapping->pid;

	report_unnamed(
		run, cause, "container-map",
		pv_text(run,
			"%s, which lists that code, is named after the id that process %u had in its container",
			path, pid),
		stacks_first(run, BY_HAND(pv_text(run, "Rename that file to perf-%u.map.", pid))));
}

/* The remedy of each runtime that has a tenth of these samples. */
static const char *runtime_remedies(struct pv_run *run, const struct cause *cause, bool memfd)
{
	const char *text = "";
	bool makes_map = false;

	for (size_t i = 0; i < MOST_RUNTIMES && cause->runtimes[i].runtime; i++) {
		const struct pv_runtime *runtime = cause->runtimes[i].runtime;

		if (cause->runtimes[i].samples < cause->unnamed.tally.count / 10)
			continue;
		if (memfd)
			text = pv_text(run, "%s%s ", text, runtime->memfd_remedy);
		text = pv_text(run, "%s%s ", text, runtime->perf_map_remedy);
		makes_map |= runtime->kind != PV_RUNTIME_POSTGRESQL;
		if (runtime->kind == PV_RUNTIME_CPYTHON)
			text = pv_text(
				run,
				"%sAn extension that compiles code must write its own entries. ",
				text);
	}
	return makes_map ? pv_text(run, "%s" KEEP_THE_MAP, text)
			 : pv_text(run, "%.*s", (int)strlen(text) - 1, text);
}

/* perf inject also takes the processor's own clock, which is what Intel PT is recorded with. */
static bool clock_suits_jitdump(const struct pv_recording *recording)
{
	FOR_EACH_EVENT (event, recording)
		if (event->trace_format == PV_FORMAT_INTEL_PT ||
		    event->decoded_from == PV_FORMAT_INTEL_PT)
			return true;
	FOR_EACH_EVENT (event, recording)
		if (!event->use_clockid || event->clockid != CLOCK_MONOTONIC)
			return false;
	return true;
}

static struct remedy jitdump_remedy(struct pv_run *run)
{
	if (clock_suits_jitdump(pv_recording(run)))
		return BY_HAND(
			pv_text(run,
				"Run `perf inject --jit -i %s -o NEW` where the jit-PID.dump file "
				"is, and use NEW.",
				pv_recording_argument(run)));
	return (struct remedy){
		"Record with `perf record -k 1`, and then run `perf inject --jit -i FILE -o NEW`.",
		.change.monotonic_clock = true,
		.by_hand = "Afterwards, run `perf inject --jit -i FILE -o NEW`, and use NEW."
	};
}

static void report_jitdump(struct pv_run *run, const struct cause *cause)
{
	const struct remedy remedy = jitdump_remedy(run);

	if (clock_suits_jitdump(pv_recording(run)))
		report_unnamed(run, cause, "jitdump-not-injected",
			       "the names are in a jitdump that has not been injected", remedy);
	else
		report_unnamed(
			run, cause, "jitdump-clock",
			"the names are in a jitdump, which perf can inject only into a recording "
			"made with the monotonic clock",
			remedy);
}

static void report_map_ignored(struct pv_run *run, const struct cause *cause)
{
	const char *memory = cause->unnamed.tally.examples[0].mapping->image->path;

	if (memory[0] == '[')
		report_unnamed(
			run, cause, "named-memory",
			pv_text(run, "the code is in %s, for which perf ignores perf-PID.map",
				memory),
			BY_HAND("perf sees that name only when it attaches to a running process. "
				"Start the program under perf record, or have it leave its memory "
				"unnamed."));
	else
		report_unnamed(run, cause, "memfd",
			       "the code is in a memfd, for which perf ignores perf-PID.map",
			       BY_HAND_AND_AGAIN(runtime_remedies(run, cause, true)));
}

/* Addresses differ from run to run, so the map of another names next to nothing. */
static const char *remedy_for_unlisted(const struct pv_image *memory)
{
	if (memory->named_samples < FEWEST_SAMPLES)
		return "The map is from another run, or from before the code was compiled. Take it "
		       "from the recorded process, after the recording has ended.";
	return "Take the map from the recorded process, after the recording has ended. A runtime "
	       "does not list code that it only copied, so turn off any remapping onto huge pages.";
}

/* A known runtime's code counts as anonymous only where it has replaced the program's own. */
static void report_anonymous(struct pv_run *run, const struct cause *cause, uint32_t pid)
{
	if (cause->runtimes[0].runtime->makes_code)
		report_unnamed(run, cause, "anonymous",
			       "the program has moved its own code to anonymous memory",
			       BY_HAND_AND_AGAIN("Turn off its remapping onto huge pages."));
	else
		report_unnamed(
			run, cause, "anonymous",
			pv_text(run, "no file backs the code and no perf-%u.map lists it", pid),
			BY_HAND_AND_AGAIN(pv_text(
				run,
				"%s If it is the program's own code, turn off its remapping "
				"onto huge pages instead.",
				runtime_remedies(run, cause, false))));
}

static void report_cause(struct pv_run *run, const struct cause *cause)
{
	const struct pv_mapping *mapping = cause->unnamed.tally.examples[0].mapping;

	switch (cause->naming) {
	case PV_UNNAMED_STRIPPED:
		report_unnamed(run, cause, "stripped",
			       pv_text(run, "%s has no symbols for that code", cause->image->path),
			       remedy_for_code(run, FLAW_NO_SYMBOLS, cause->image,
					       pv_image_runtime(run, cause->image)));
		break;
	case PV_UNNAMED_DELETED:
		report_deleted(run, cause);
		break;
	case PV_UNNAMED_CONTAINER_MAP:
		report_container_map(run, cause);
		break;
	case PV_UNNAMED_JITDUMP:
		report_jitdump(run, cause);
		break;
	case PV_UNNAMED_MEMFD:
		report_map_ignored(run, cause);
		break;
	case PV_UNNAMED_NOT_IN_MAP:
		report_unnamed(run, cause, "not-in-map",
			       pv_text(run, "perf-%u.map does not list that code", mapping->pid),
			       BY_HAND(remedy_for_unlisted(mapping->image)));
		break;
	case PV_UNNAMED_NO_MAP:
		report_unnamed(run, cause, "no-map",
			       pv_text(run,
				       "%s made the code at run time and perf-%u.map was not found",
				       cause->runtimes[0].runtime->name, mapping->pid),
			       BY_HAND_AND_AGAIN(runtime_remedies(run, cause, false)));
		break;
	default:
		report_anonymous(run, cause, mapping->pid);
	}
}

/* Without --for flamegraph, anonymous-hot-code has the code that shows no sign of a JIT compiler.
 */
static double reported_percent(const struct pv_run *run, const struct cause *cause)
{
	if (cause->image ? cause->image->sample_fit == PV_SAMPLES_CONTRADICT
			 : cause->naming == PV_UNNAMED_ANONYMOUS && !for_flamegraph(run))
		return 0;
	return percent_of(run, &cause->unnamed);
}

/* Small causes can add up to a large loss, so the largest is reported however small it is. */
static void report_causes(struct pv_run *run, const struct unnamed_state *seen, double min_percent,
			  bool harmful)
{
	double largest = 0;
	double sum = 0;

	for (const struct cause *cause = seen->causes; cause; cause = cause->next) {
		sum += reported_percent(run, cause);
		if (reported_percent(run, cause) > largest)
			largest = reported_percent(run, cause);
	}
	if (largest == 0 || sum < min_percent)
		return;

	const double least = largest < min_percent / 2 ? largest : min_percent / 2;

	for (struct cause *cause = seen->causes; cause; cause = cause->next) {
		cause->harmful = harmful;
		if (reported_percent(run, cause) > 0 && reported_percent(run, cause) >= least)
			report_cause(run, cause);
	}
}

/* A file that perf inject --jit made of a trampoline says more than anonymous memory does. */
static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	const struct pv_mapping *mapping =
		record->kind == PV_RECORD_MAPPING ? record->mapping : NULL;
	struct unnamed_state *seen = state;

	if (mapping && for_flamegraph(run) &&
	    (mapping->image->kind == PV_IMAGE_ANONYMOUS
		     ? !seen->python_trampolines
		     : strstr(mapping->image->path, "/jitted-") != NULL) &&
	    pv_mapping_runtime(run, mapping)->kind == PV_RUNTIME_CPYTHON)
		seen->python_trampolines = mapping;
}

/*
 * The interpreter's samples have the names of its C functions. Python's own functions appear only
 * as callers, through the trampolines that -X perf makes and lists in a map.
 */
static void report_python(struct pv_run *run, const struct unnamed_state *seen, double min_percent)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_mapping *trampolines = seen->python_trampolines;
	const enum pv_naming naming = trampolines
					      ? pv_naming_at(run, trampolines, trampolines->start)
					      : PV_UNNAMED_NO_MAP;

	if (naming != PV_UNNAMED_NO_MAP && naming != PV_UNNAMED_JITDUMP)
		return;

	FOR_EACH_IMAGE (image, recording) {
		if (!image->target || image->samples < FEWEST_SAMPLES ||
		    pv_percent(image->samples, recording->totals.samples) < min_percent ||
		    pv_image_runtime(run, image)->kind != PV_RUNTIME_CPYTHON)
			continue;

		const char *map_remedy = pv_text(run, "%s " KEEP_THE_MAP,
						 pv_image_runtime(run, image)->perf_map_remedy);

		report(FINDING(run, "interpreter", .severity = PV_NOTE, .image = image,
			       .tally = PV_COUNT(image->samples),
			       .total = recording->totals.samples,
			       .remedy = naming == PV_UNNAMED_JITDUMP
						 ? jitdump_remedy(run)
						 : BY_HAND_AND_AGAIN(map_remedy)),
		       "<sample|samples> are in the Python interpreter, and nothing names the "
		       "Python functions that it ran");
	}
}

static uint64_t not_looked_up(const struct pv_image *image)
{
	return image && image->target && !image->unverifiable
		       ? image->samples - image->named_samples - image->unnamed_samples
		       : 0;
}

static double missed_percent(const struct pv_run *run)
{
	uint64_t missed = 0;

	FOR_EACH_IMAGE (image, pv_recording(run))
		missed += not_looked_up(image);
	return pv_percent(missed, pv_recording(run)->totals.samples);
}

/* Without --for flamegraph, missing binaries are left to wrong-image. */
static void state_coverage(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *largest_gap = NULL;
	uint64_t looked_up = 0;
	uint64_t missed = 0;

	FOR_EACH_IMAGE (image, recording) {
		looked_up += image->target ? image->named_samples + image->unnamed_samples : 0;
		missed += not_looked_up(image);
		if (not_looked_up(image) > not_looked_up(largest_gap))
			largest_gap = image;
	}
	if (looked_up > 0 && looked_up >= missed)
		pv_examined(run);
	else if (largest_gap && largest_gap->missing_reason && for_flamegraph(run) &&
		 !recorder_of(run)->stores_symbols)
		pv_skip(run, "names were not looked up in %s; %s", largest_gap->path,
			largest_gap->missing_reason);
}

static void finish(struct pv_run *run, void *state)
{
	const double min_percent = pv_option_number(run, "min_percent");
	const struct unnamed_state *seen = state;
	const double unnamed = percent_of(run, &seen->all);

	if (seen->all.tally.count >= FEWEST_SAMPLES && unnamed >= min_percent)
		report_causes(run, seen, min_percent,
			      for_flamegraph(run) || unnamed + missed_percent(run) > 50);
	if (for_flamegraph(run))
		report_python(run, pv_file_state(run), min_percent);
	if (seen->unreadable.tally.count && percent_of(run, &seen->unreadable) >= min_percent)
		pv_skip(run, "%s",
			pv_perf_map_problem(run, seen->unreadable.tally.examples[0].mapping));
	state_coverage(run);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of an event's profile that must be unnamed, over all causes together." },
	{ 0 },
};

const struct pv_check pv_check_unnamed_samples = {
	.size = sizeof(struct pv_check),
	.id = "unnamed-samples",
	.message_id = "c2816304be6d4cc8a095a1aa647dc082",
	.severity = PV_WARNING,
	.summary = "many samples get no function name",
	.explanation =
		"perf shows these samples as bare addresses or as [unknown]. perfvet looks for "
		"names where perf does: in the binary, in its debug file, in kallsyms, and in the "
		"perf-PID.map that a just-in-time compiler writes. A map counts if it lies in "
		"NAME.maps or beside the recording, in tmp/ under --symfs, or in /tmp on the host "
		"that made the recording.\n\n"
		"With --for flamegraph this is a warning, and a sample also counts if half of its "
		"callers have no name. Otherwise it is a note until over half of the samples get "
		"no name. Then the check is skipped if a file would cure that, and warns if not. "
		"Samples in a binary that was not found are not judged. With --for flamegraph, a "
		"Python profile that names only the interpreter's C functions gets a note. The "
		"check does not apply when --for names a converter.",
	.remedy = "Supply the debug file or the perf-PID.map that has the names.",
	.options = options,
	.sample_traits = PV_HAS_UNNAMED_IP | PV_HAS_UNNAMED_CALLERS,
	.state_size = sizeof(struct unnamed_state),
	.start = pv_run_per_workload,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
