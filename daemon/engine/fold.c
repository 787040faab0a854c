#include "engine/fold.h"

#include "base/glob.h"
#include "engine/weight.h"

void fold_sample(const struct examination *examination, const struct resolved_sample *resolved)
{
	const struct owners *owners = &examination->workloads.owners;

	/* A recording with trace is not divided, so its only workload has the idle task too. */
	if (resolved->workload->index >= WORKLOAD_FIRST_JUDGED &&
	    owners_find(owners, &resolved->sample, resolved->viewpoint.process) != owners->idle)
		folding_add_sample(examination->folding, &resolved->sample, examination->viewpoint);
}

static uint64_t samples_of(const struct examination *examination, const struct pv_event *event)
{
	return examination->file.counts.by_event[event->index].totals.samples;
}

/* The modifiers may be left out, as may the terms in cpu-clock/period=1000/. */
static bool is_named(const struct pv_event *event, const char *glob)
{
	const size_t length = strlen(glob);

	return glob_matches(glob, event->name) ||
	       (strncmp(event->name, glob, length) == 0 && strchr(":/", event->name[length]));
}

/* Weights of different events cannot be added, so one is taken: the busiest that has the name. */
static const struct pv_event *choose_event(const struct examination *examination, const char *glob)
{
	const struct pv_recording *recording = &examination->recording;
	const struct pv_event *chosen = NULL;

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pv_event *event = recording->events[i];

		if ((!glob || is_named(event, glob)) &&
		    samples_of(examination, event) > (chosen ? samples_of(examination, chosen) : 0))
			chosen = event;
	}
	return chosen;
}

static int refuse_event(const struct examination *examination, const char *glob)
{
	const struct pv_recording *recording = &examination->recording;
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < recording->event_count; i++)
		if (samples_of(examination, recording->events[i]))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       recording->events[i]->name);
	if (!names->len)
		return problems_fail(&examination->perfdata->problems, -ENODATA,
				     recording->trace_bytes ? "it has raw trace, but no samples"
							    : "it has no samples");
	return problems_fail(&examination->perfdata->problems, -ENODATA,
			     "it has no samples of %.100s, only of %.400s", glob, names->str);
}

int fold_write(const struct examination *examination)
{
	const struct fold_request *request = examination->job->fold;
	const struct pv_recording *recording = &examination->recording;
	const struct pv_event *event = choose_event(examination, request->event);
	g_autofree bool *chosen = g_new0(bool, recording->event_count);
	int r;

	if (!event)
		return refuse_event(examination, request->event);

	for (size_t i = 0; i < recording->event_count; i++)
		chosen[i] = recording->events[i] == event ||
			    (is_same_on_other_pmu(event, recording->events[i]) &&
			     (!request->event || is_named(recording->events[i], request->event)));
	r = folding_write(examination->folding, chosen, request->fd);
	return r < 0 ? problems_fail(&examination->perfdata->problems, r,
				     "cannot write the stacks to a temporary file: %s",
				     g_strerror(-r))
		     : 0;
}
