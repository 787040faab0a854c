#include "common/unnamed.h"

#include <time.h>

#define COPY_DELETED "Copy %s to \"DIR%s (deleted)\", and give --symfs DIR to perf and perfvet."
#define IF_OWN_CODE \
	"If it is the program's own code, turn off its remapping onto huge pages instead."
#define INJECT "Run `perf inject --jit -i %s -o NEW` where the jit-PID.dump file is, and use NEW."
#define INJECT_FILE "`perf inject --jit -i FILE -o NEW`"
#define EXTENSIONS "An extension that compiles code must write its own entries."

/* The remedy of each runtime that has a tenth of these samples. */
static const char *runtime_remedies(struct pv_run *run, const struct unnamed_code *code, bool memfd)
{
	const char *text = "";
	bool makes_map = false;

	for (size_t i = 0; i < MOST_RUNTIMES && code->runtimes[i].runtime; i++) {
		const struct pv_runtime *runtime = code->runtimes[i].runtime;

		if (code->runtimes[i].samples < code->samples.tally.count / 10)
			continue;
		if (memfd)
			text = pv_text(run, "%s%s ", text, runtime->memfd_remedy);
		text = pv_text(run, "%s%s ", text, runtime->perf_map_remedy);
		makes_map |= runtime->kind != PV_RUNTIME_POSTGRESQL;
		if (runtime->kind == PV_RUNTIME_CPYTHON)
			text = pv_text(run, "%s" EXTENSIONS " ", text);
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

struct diagnosis diagnose_jitdump(struct pv_run *run)
{
	if (clock_suits_jitdump(pv_recording(run)))
		return (struct diagnosis){ "jitdump-not-injected",
					   "the names are in a jitdump that has not been injected",
					   BY_HAND(pv_text(run, INJECT,
							   pv_recording_argument(run))) };
	return (struct diagnosis){
		"jitdump-clock",
		"the names are in a jitdump, which perf can inject only into a recording made with "
		"the monotonic clock",
		{ "Record with `perf record -k 1`, and then run " INJECT_FILE ".",
		  .change.monotonic_clock = true,
		  .by_hand = "Afterwards, run " INJECT_FILE ", and use NEW." }
	};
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

static struct diagnosis diagnose_ignored_map(struct pv_run *run, const struct unnamed_code *code,
					     const char *memory)
{
	if (memory[0] == '[')
		return (struct diagnosis){
			"named-memory",
			pv_text(run, "the code is in %s, for which perf ignores perf-PID.map",
				memory),
			BY_HAND("perf sees that name only when it attaches to a running process. "
				"Start the program under perf record, or have it leave its memory "
				"unnamed.")
		};
	return (struct diagnosis){ "memfd",
				   "the code is in a memfd, for which perf ignores perf-PID.map",
				   BY_HAND_AND_AGAIN(runtime_remedies(run, code, true)) };
}

/* A known runtime's code counts as anonymous only where it has replaced the program's own. */
static struct diagnosis diagnose_anonymous(struct pv_run *run, const struct unnamed_code *code,
					   uint32_t pid)
{
	if (code->runtimes[0].runtime->makes_code)
		return (struct diagnosis){
			"anonymous", "the program has moved its own code to anonymous memory",
			BY_HAND_AND_AGAIN("Turn off its remapping onto huge pages.")
		};
	return (struct diagnosis){
		"anonymous",
		pv_text(run, "no file backs the code and no perf-%u.map lists it", pid),
		BY_HAND_AND_AGAIN(
			pv_text(run, "%s " IF_OWN_CODE, runtime_remedies(run, code, false)))
	};
}

struct diagnosis diagnose_unnamed(struct pv_run *run, const struct unnamed_code *code)
{
	const struct pv_location *where = &code->samples.tally.examples[0];
	const struct pv_mapping *mapping = where->mapping;
	const struct pv_image *image = code->image;

	switch (code->naming) {
	case PV_UNNAMED_STRIPPED:
		return (struct diagnosis){
			"stripped", pv_text(run, "%s has no symbols for that code", image->path),
			remedy_for_code(run, FLAW_NO_SYMBOLS, image, pv_image_runtime(run, image),
					NULL)
		};
	case PV_UNNAMED_DELETED:
		return (struct diagnosis){
			"deleted",
			pv_text(run, "perf looks for a file called \"%s (deleted)\"", image->path),
			stacks_first(run, BY_HAND(pv_text(run, COPY_DELETED, image->found_path,
							  image->path)))
		};
	case PV_UNNAMED_CONTAINER_MAP:
		return (struct diagnosis){
			"container-map",
			pv_text(run,
				"%s, which lists that code, is named after the id that "
				"process %u had in its container",
				perf_map_path(run, mapping, where->address), mapping->pid),
			stacks_first(run, BY_HAND(pv_text(run, "Rename that file to perf-%u.map.",
							  mapping->pid)))
		};
	case PV_UNNAMED_JITDUMP:
		return diagnose_jitdump(run);
	case PV_UNNAMED_MEMFD:
		return diagnose_ignored_map(run, code, mapping->image->path);
	case PV_UNNAMED_NOT_IN_MAP:
		return (struct diagnosis){ "not-in-map",
					   pv_text(run, "perf-%u.map does not list that code",
						   mapping->pid),
					   BY_HAND(remedy_for_unlisted(mapping->image)) };
	case PV_UNNAMED_NO_MAP:
		return (struct diagnosis){
			"no-map",
			pv_text(run, "%s made the code at run time and perf-%u.map was not found",
				code->runtimes[0].runtime->name, mapping->pid),
			BY_HAND_AND_AGAIN(runtime_remedies(run, code, false))
		};
	default:
		return diagnose_anonymous(run, code, mapping->pid);
	}
}
