#include "common/check.h"

struct earliest_sample {
	const struct pv_event *event;
	uint64_t time;
};

/* perf script prints in the order of time, and in the file's order where times are equal. */
static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct earliest_sample *earliest = state;

	if (!earliest->event || sample->time < earliest->time)
		*earliest = (struct earliest_sample){ sample->event, sample->time };
}

/* A hybrid machine has one event for each kind of core, with the PMU in the high half. */
static bool count_the_same(const struct pv_event *one, const struct pv_event *other)
{
	return one->type == other->type && one->config != other->config &&
	       (uint32_t)one->config == (uint32_t)other->config && one->config >> 32 &&
	       other->config >> 32;
}

static const char *with_backslashes(struct pv_run *run, const char *text, const char *special)
{
	char escaped[2048]; /* a remedy is cut at this length */
	size_t length = 0;

	for (; *text && length + 2 <= sizeof(escaped); text++) {
		if (strchr(special, *text))
			escaped[length++] = '\\';
		escaped[length++] = *text;
	}
	return pv_text(run, "%.*s", (int)length, escaped);
}

static const char *sed_script(struct pv_run *run, const char *from, const char *to)
{
	return pv_text(run, "s|%s|%s|", with_backslashes(run, from, "\\|\n.*[^$"),
		       with_backslashes(run, to, "\\|\n&"));
}

static const char *remedy_for(struct pv_run *run, const struct pv_event *kept,
			      const struct pv_event *dropped)
{
	if (count_the_same(kept, dropped))
		return pv_text(run,
			       "Each kind of core has an event of its own. Give both one name "
			       "before collapsing: perf script | sed %s.",
			       pv_shell_quote(run, sed_script(run, dropped->name, kept->name)));
	return pv_text(run,
		       "Draw one graph for each event, naming it to the collapser: "
		       "stackcollapse-perf.pl --event-filter=%s.",
		       pv_shell_quote(run, dropped->name));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_event *kept = ((const struct earliest_sample *)state)->event;
	const uint64_t total = recording->totals.samples;
	const struct pv_event *busiest_dropped = NULL;
	uint64_t dropped = 0;

	if (!kept)
		return;

	pv_examined(run);
	FOR_EACH_EVENT (event, recording) {
		/* A collapser knows an event only by its name. */
		if (!event->totals.samples || strcmp(event->name, kept->name) == 0)
			continue;
		dropped += event->totals.samples;
		if (!busiest_dropped || event->totals.samples > busiest_dropped->totals.samples)
			busiest_dropped = event;
	}
	if (!busiest_dropped)
		return;

	const struct remedy remedy = BY_HAND(remedy_for(run, kept, busiest_dropped));

	report(FINDING(run, "dropped",
		       .severity = warning_if(
			       reaches(run, pv_percent(dropped, total), "warning_percent")),
		       .tally = PV_COUNT(dropped), .total = total,
		       .remedy = count_the_same(kept, busiest_dropped) ? stacks_first(run, remedy)
								       : remedy),
	       "a flame graph keeps only %s, which comes first, and loses <sample|samples>; the "
	       "busiest event that it drops is %s",
	       kept->name, busiest_dropped->name);
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "55",
	  "The share of samples that must be lost for a warning. Two events at one rate lose about "
	  "half, which stays a note." },
	{ 0 },
};

const struct pv_check pv_check_several_events = {
	.size = sizeof(struct pv_check),
	.id = "several-events",
	.message_id = "f88118f0cfdd4542b1c8fbe82d45b1b3",
	.severity = PV_WARNING,
	.summary = "several events have samples, and a flame graph keeps only the first",
	.explanation =
		"stackcollapse-perf.pl and inferno keep the event of the first sample that they "
		"read, and drop the others. On a machine with two kinds of core, even the default "
		"event is two, so a program that starts on one kind and runs on the other loses "
		"nearly all of its profile.\n\n"
		"Events without samples do not count.",
	.remedy = "Draw one graph for each event, naming it to the collapser with --event-filter.",
	.options = options,
	.consumers = PV_FOR_FLAMEGRAPH,
	.state_size = sizeof(struct earliest_sample),
	.sample = on_sample,
	.finish = finish,
};
