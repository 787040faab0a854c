#include <time.h>

#include "common/check.h"

/* A share of fewer samples than this is chance. */
#define FEWEST_SAMPLES 10
#define MOST_RUNTIMES 8

#define KEEP_THE_MAP "Then put perf-PID.map from /tmp beside the recording."

/* Code made at run time has no image to speak of, so it is counted by cause. */
struct jit_cause {
	struct picked_samples unnamed;
	struct runtime_count {
		const struct pv_runtime *runtime;
		uint64_t samples;
	} runtimes[MOST_RUNTIMES];
};

struct unnamed_state {
	struct picked_samples all;
	struct picked_samples unreadable;
	struct jit_cause jit[PV_UNNAMED_JITDUMP + 1]; /* by enum pv_naming */
	const struct pv_mapping *python_trampolines;
};

static void count_runtime(struct jit_cause *cause, const struct pv_runtime *runtime)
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

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const struct pv_image *image = sample->mapping->image;
	struct unnamed_state *seen = state;

	/* Nothing can be done about the vDSO, and anonymous-hot-code has the other kind. */
	if (!image->target || image->kind == PV_IMAGE_VDSO ||
	    (sample->traits & PV_HAS_HIDDEN_PID) ||
	    (sample->naming == PV_UNNAMED_ANONYMOUS && !for_flamegraph(run)))
		return;
	if (sample->naming == PV_NAMING_MAP_UNREADABLE) {
		pick_sample(run, &seen->unreadable, sample);
		return;
	}

	pick_sample(run, &seen->all, sample);
	if (sample->naming == PV_UNNAMED_STRIPPED) {
		pick_sample(run, pv_image_state(run, image), sample);
	} else {
		pick_sample(run, &seen->jit[sample->naming].unnamed, sample);
		count_runtime(&seen->jit[sample->naming], pv_mapping_runtime(run, sample->mapping));
	}
}

static double percent_of(const struct pv_run *run, const struct picked_samples *unnamed)
{
	return unnamed->tally.count ? pv_largest_share(run, &unnamed->weights).percent : 0;
}

static void report_unnamed(struct pv_run *run, const struct picked_samples *unnamed,
			   const struct pv_image *image, const char *cause, const char *reason,
			   struct remedy remedy)
{
	const uint64_t samples = unnamed->tally.count;
	const uint64_t total = pv_recording(run)->totals.samples;

	report(FINDING(run, cause, .severity = warning_if(for_flamegraph(run)),
		       .tally = &unnamed->tally, .total = total, .image = image, .remedy = remedy),
	       "<sample|samples>%s {gets|get} no function name, because %s",
	       pv_share_text(run, pv_largest_share(run, &unnamed->weights), samples, total),
	       reason);
}

static void report_stripped(struct pv_run *run, const struct picked_samples *unnamed,
			    const struct pv_image *image)
{
	report_unnamed(run, unnamed, image, "stripped",
		       pv_text(run, "%s has no symbols for that code", image->path),
		       remedy_for_code(run, FLAW_NO_SYMBOLS, image, pv_image_runtime(run, image)));
}

/* The remedy of each runtime that has a tenth of these samples. */
static const char *runtime_remedies(struct pv_run *run, const struct jit_cause *cause, bool memfd)
{
	const char *text = "";

	for (size_t i = 0; i < MOST_RUNTIMES && cause->runtimes[i].runtime; i++) {
		const struct pv_runtime *runtime = cause->runtimes[i].runtime;

		if (cause->runtimes[i].samples < cause->unnamed.tally.count / 10)
			continue;
		if (memfd)
			text = pv_text(run, "%s%s ", text, runtime->memfd_remedy);
		text = pv_text(run, "%s%s ", text, runtime->perf_map_remedy);
		if (runtime->kind == PV_RUNTIME_CPYTHON)
			text = pv_text(
				run,
				"%sAn extension that compiles code must write its own entries. ",
				text);
	}
	return text;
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

static void report_jitdump(struct pv_run *run, const struct picked_samples *unnamed)
{
	const struct remedy remedy = jitdump_remedy(run);

	if (clock_suits_jitdump(pv_recording(run)))
		report_unnamed(run, unnamed, NULL, "jitdump-not-injected",
			       "the names are in a jitdump that has not been injected", remedy);
	else
		report_unnamed(
			run, unnamed, NULL, "jitdump-clock",
			"the names are in a jitdump, which perf can inject only into a recording "
			"made with the monotonic clock",
			remedy);
}

static void report_map_ignored(struct pv_run *run, const struct jit_cause *cause)
{
	const char *memory = cause->unnamed.tally.examples[0].mapping->image->path;

	if (memory[0] == '[')
		report_unnamed(
			run, &cause->unnamed, NULL, "named-memory",
			pv_text(run, "the code is in %s, for which perf ignores perf-PID.map",
				memory),
			BY_HAND("perf sees that name only when it attaches to a running process. "
				"Start the program under perf record, or have it leave its memory "
				"unnamed."));
	else
		report_unnamed(run, &cause->unnamed, NULL, "memfd",
			       "the code is in a memfd, for which perf ignores perf-PID.map",
			       BY_HAND_AND_AGAIN(pv_text(run, "%s" KEEP_THE_MAP,
							 runtime_remedies(run, cause, true))));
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
static void report_anonymous(struct pv_run *run, const struct jit_cause *cause, uint32_t pid)
{
	if (cause->runtimes[0].runtime->makes_code)
		report_unnamed(run, &cause->unnamed, NULL, "anonymous",
			       "the program has moved its own code to anonymous memory",
			       BY_HAND_AND_AGAIN("Turn off its remapping onto huge pages."));
	else
		report_unnamed(
			run, &cause->unnamed, NULL, "anonymous",
			pv_text(run, "no file backs the code and no perf-%u.map lists it", pid),
			BY_HAND_AND_AGAIN(
				pv_text(run,
					"%s" KEEP_THE_MAP
					" If it is the program's own code, turn off its remapping "
					"onto huge pages instead.",
					runtime_remedies(run, cause, false))));
}

static void report_jit(struct pv_run *run, const struct jit_cause *cause, enum pv_naming naming)
{
	const struct picked_samples *unnamed = &cause->unnamed;
	const struct pv_mapping *mapping = unnamed->tally.examples[0].mapping;

	if (naming == PV_UNNAMED_JITDUMP)
		report_jitdump(run, unnamed);
	else if (naming == PV_UNNAMED_MEMFD)
		report_map_ignored(run, cause);
	else if (naming == PV_UNNAMED_NOT_IN_MAP)
		report_unnamed(run, unnamed, NULL, "not-in-map",
			       pv_text(run, "perf-%u.map does not list that code", mapping->pid),
			       BY_HAND(remedy_for_unlisted(mapping->image)));
	else if (naming == PV_UNNAMED_NO_MAP)
		report_unnamed(run, unnamed, NULL, "no-map",
			       pv_text(run,
				       "%s made the code at run time and perf-%u.map was not found",
				       cause->runtimes[0].runtime->name, mapping->pid),
			       BY_HAND_AND_AGAIN(pv_text(run, "%s" KEEP_THE_MAP,
							 runtime_remedies(run, cause, false))));
	else
		report_anonymous(run, cause, mapping->pid);
}

/* Small causes can add up to a large loss, so the largest is reported however small it is. */
static void report_causes(struct pv_run *run, const struct unnamed_state *seen, double min_percent)
{
	const struct pv_recording *recording = pv_recording(run);
	double largest = 0;

	for (enum pv_naming naming = 0; naming <= PV_UNNAMED_JITDUMP; naming++)
		if (percent_of(run, &seen->jit[naming].unnamed) > largest)
			largest = percent_of(run, &seen->jit[naming].unnamed);
	FOR_EACH_IMAGE (image, recording)
		if (image->unnamed_samples && percent_of(run, pv_image_state(run, image)) > largest)
			largest = percent_of(run, pv_image_state(run, image));

	const double least = largest < min_percent / 2 ? largest : min_percent / 2;

	for (enum pv_naming naming = 0; naming <= PV_UNNAMED_JITDUMP; naming++)
		if (seen->jit[naming].unnamed.tally.count &&
		    percent_of(run, &seen->jit[naming].unnamed) >= least)
			report_jit(run, &seen->jit[naming], naming);
	FOR_EACH_IMAGE (image, recording) {
		const struct picked_samples *unnamed =
			image->unnamed_samples ? pv_image_state(run, image) : NULL;

		if (unnamed && unnamed->tally.count && image->sample_fit != PV_SAMPLES_CONTRADICT &&
		    percent_of(run, unnamed) >= least)
			report_stripped(run, unnamed, image);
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

/* Without --for flamegraph this check gives only notes, so a missing binary is no gap in it. */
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

	if (seen->all.tally.count >= FEWEST_SAMPLES && percent_of(run, &seen->all) >= min_percent)
		report_causes(run, seen, min_percent);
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
		"This is a warning with --for flamegraph, and otherwise a note. Samples in a "
		"binary that was not found are not judged. With --for flamegraph, a Python profile "
		"that names only the interpreter's C functions gets a note. The check does not "
		"apply when --for names a converter.",
	.remedy = "Supply the debug file or the perf-PID.map that has the names.",
	.options = options,
	.sample_traits = PV_HAS_UNNAMED_IP,
	.state_size = sizeof(struct unnamed_state),
	.image_state_size = sizeof(struct picked_samples),
	.start = pv_run_per_workload,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
