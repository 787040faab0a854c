#include "common/check.h"

/* There is one for each doubt about each file, and one for all maps. */
struct doubted {
	enum name_doubt doubt;
	struct picked_samples samples;
	struct doubted *next;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const struct pv_mapping *mapping = sample->mapping;
	const enum name_doubt doubt = name_doubt_at(run, mapping, sample->ip);
	const uint64_t owner = doubt == DOUBT_OVERLAP ? 0 : mapping->image->index;
	struct doubted *doubted = pv_keyed_state(run, owner << 8 | doubt, sizeof(*doubted));
	struct doubted **first = state;

	if (!mapping->image->target)
		return;
	if (!doubted->doubt) {
		*doubted = (struct doubted){ .doubt = doubt, .next = *first };
		*first = doubted;
	}
	pick_sample(run, &doubted->samples, sample);
}

static void report_doubt(struct pv_run *run, const struct doubted *doubted)
{
	const struct pv_tally *tally = &doubted->samples.tally;
	const struct pv_mapping *mapping = tally->examples[0].mapping;
	const uint64_t address = tally->examples[0].address;
	const char *name = pv_function_name(run, mapping, address);
	const char *rival = rival_name_at(run, mapping, address);
	const uint64_t total = pv_recording(run)->totals.samples;

	if (doubted->doubt == DOUBT_FOLDED)
		report(FINDING(run, "folded", PV_NOTE, tally, total, mapping->image,
			       BY_HAND("If they are different functions, build without --icf and "
				       "with GCC's -fno-ipa-icf to keep them apart.")),
		       "<sample|samples> {is|are} in code that several functions of %s share, such "
		       "as %s and %s; a profile shows only one of the names",
		       mapping->image->path, name, rival);
	else if (doubted->doubt == DOUBT_OVERLAP)
		report(FINDING(run, "map-overlap", PV_WARNING, tally, total,
			       .remedy.text =
				       "A map cannot say when each function was there. Have the "
				       "runtime write a jitdump, record with `perf record -k 1`, "
				       "and run `perf inject --jit`. If an earlier process with "
				       "that id wrote some of the map, delete it before each run."),
		       "<sample|samples> {is|are} at addresses that %s gives to more than one "
		       "function, such as %s and %s",
		       perf_map_path(run, mapping, address), name, rival);
	else
		report(FINDING(run, "no-size", PV_WARNING, tally, total, mapping->image,
			       BY_HAND("Supply the file before it was stripped, or its debug file. "
				       "In assembly, end each function with a .size directive.")),
		       "<sample|samples> {is|are} in functions of %s that have no name, and "
		       "{gets|get} that of an earlier symbol with no size, such as %s",
		       mapping->image->path, name);
}

static void finish(struct pv_run *run, void *state)
{
	FOR_EACH_IMAGE (image, pv_recording(run))
		if (image->target && image->named_samples)
			pv_examined(run);

	for (const struct doubted *doubted = *(struct doubted **)state; doubted;
	     doubted = doubted->next) {
		const struct picked_samples *samples = &doubted->samples;

		if (samples->tally.count >= FEWEST_SAMPLES &&
		    samples->tally.examples[0].mapping->image->sample_fit !=
			    PV_SAMPLES_CONTRADICT &&
		    reaches(run, pv_largest_share(run, &samples->weights).percent, "min_percent"))
			report_doubt(run, doubted);
	}
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of an event's profile that one file or the maps must put in doubt." },
	{ 0 },
};

const struct pv_check pv_check_names_ambiguous = {
	.size = sizeof(struct pv_check),
	.id = "names-ambiguous",
	.message_id = "8538398261554e8b8dca430ed0afe65c",
	.severity = PV_WARNING,
	.summary = "many samples get a name that may be another function's",
	.explanation =
		"A just-in-time compiler that reuses memory lists several functions at one "
		"address, and perf gives all of their samples to one. perf also stretches a symbol "
		"that has no size up to the next symbol, over any functions whose names were "
		"stripped.\n\n"
		"A linker or compiler may fold functions that have the same code into one. That is "
		"only a note, since nothing tells it from a function that was given two names.",
	.remedy = "Do not trust these names.",
	.options = options,
	.sample_traits = PV_HAS_DOUBTFUL_NAME,
	.state_size = sizeof(struct doubted *),
	.start = pv_run_per_workload,
	.sample = on_sample,
	.finish = finish,
};
