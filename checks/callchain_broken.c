#include <linux/perf_event.h>
#include <perfvet/check.h>

/* On POWER the frames after the first may be 0 or a stale link register. */
#define CALLERS_TRIED 3

struct state {
	uint64_t chains;
};

struct image_state {
	struct pv_tally broken;
	uint64_t chains;
};

static bool walks_frame_pointers(const struct pv_sample *sample)
{
	const struct pv_event *event = sample->event;

	return !event->exclude_callchain_user && !event->decoded && !sample->user_frames_deferred &&
	       !(event->sample_type & PERF_SAMPLE_STACK_USER) &&
	       !(event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;
	const struct pv_mapping *leaf;
	struct image_state *image;
	size_t first = 0;

	while (first < sample->frame_count && sample->frames[first++] != PERF_CONTEXT_USER)
		continue;
	if (first == sample->frame_count || !walks_frame_pointers(sample))
		return;

	leaf = pv_mapping_at(run, sample, sample->frames[first]);
	if (!leaf || !leaf->image->target || leaf->image->kind == PV_IMAGE_ANONYMOUS)
		return;

	image = pv_image_state(run, leaf->image);
	image->chains++;
	seen->chains++;
	for (size_t i = first + 1; i < sample->frame_count && i <= first + CALLERS_TRIED; i++)
		if (pv_mapping_at(run, sample, sample->frames[i]))
			return;
	pv_tally_sample(run, &image->broken, sample, sample->frames[first]);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;

	if (seen->chains == 0)
		return;

	pv_examined(run);
	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];
		const struct image_state *chains = pv_image_state(run, image);

		if ((double)chains->broken.count >= pv_option_number(run, "min_count") &&
		    pv_percent(chains->broken.count, seen->chains) >=
			    pv_option_number(run, "min_percent"))
			pv_report(run,
				  PV_FINDING(.cause = "no-caller",
					     .severity = recording->consumer == PV_FOR_FLAMEGRAPH
								 ? PV_WARNING
								 : PV_NOTE,
					     .tally = &chains->broken, .total = chains->chains,
					     .image = image),
				  "%s starting in %s %s no caller",
				  pv_ratio(run, chains->broken.count, chains->chains, "callchain",
					   "callchains"),
				  image->path, pv_plural(chains->broken.count, "has", "have"));
	}
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of all user callchains that must be broken in one image: a tenth of a "
	  "flame graph's width." },
	{ "min_count", PV_OPTION_COUNT, "10", "The number of broken callchains that it takes." },
	{ 0 },
};

const struct pv_check pv_check_callchain_broken = {
	.size = sizeof(struct pv_check),
	.id = "callchain-broken",
	.message_id = "53529f7ec34c4b799d06d3cd8f01835c",
	.severity = PV_WARNING,
	.summary = "callchains that stop at their first frame",
	.explanation = "The kernel builds a callchain by following frame pointers. In code that "
		       "was built without them, the chain has no callers or only garbage, and a "
		       "flame graph loses its roots. A finding names the image of the innermost "
		       "frame. This is a warning with --for flamegraph. Otherwise it is a note, "
		       "since a flat profile is not harmed.\n\n"
		       "DWARF and LBR call graphs, deferred chains and kernel threads have no user "
		       "frames by design, and are not reported. Garbage beyond the first few "
		       "callers is not counted.",
	.remedy = "Build with -fno-omit-frame-pointer, or record with perf record --call-graph "
		  "dwarf.",
	.options = options,
	.sample_traits = PV_HAS_CALLCHAIN,
	.state_size = sizeof(struct state),
	.image_state_size = sizeof(struct image_state),
	.sample = on_sample,
	.finish = finish,
};
