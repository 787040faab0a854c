#include "support/spy.h"

#include "support/test.h"

/* A check's state is the engine's and starts zeroed, so nothing else can lead to the test's. */
static struct spy *current;

struct spy *spy_new(void)
{
	current = g_new0(struct spy, 1);
	current->samples = g_array_new(false, false, sizeof(struct seen_sample));
	current->trace_events = g_array_new(false, false, sizeof(struct pv_trace_event));
	return current;
}

void spy_free(struct spy *spy)
{
	if (!spy)
		return;
	g_array_unref(spy->samples);
	g_array_unref(spy->trace_events);
	g_free(spy);
}

const struct seen_sample *spy_sample(const struct spy *spy, size_t index)
{
	require(index < spy->samples->len);
	return &g_array_index(spy->samples, struct seen_sample, index);
}

size_t spy_count_trace_events(const struct spy *spy, enum pv_trace_event_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < spy->trace_events->len; i++)
		count += g_array_index(spy->trace_events, struct pv_trace_event, i).kind == kind;
	return count;
}

static void keep_sample(G_GNUC_UNUSED struct pv_run *run, G_GNUC_UNUSED void *state,
			const struct pv_sample *sample)
{
	const struct pv_mapping *mapping = sample->mapping;
	struct seen_sample seen = {
		.sample = *sample,
		.event = *sample->event,
		.event_name = g_intern_string(sample->event->name),
		.path = "",
		.build_id = "",
	};

	if (mapping) {
		seen.path = g_intern_string(mapping->image->path);
		seen.build_id = g_intern_string(mapping->image->build_id ?: "");
		seen.image_kind = mapping->image->kind;
		seen.file_offset = sample->ip - mapping->start + mapping->file_offset;
	}
	for (size_t i = 0; i < MIN(sample->frame_count, SPY_KEEPS); i++)
		seen.frames[i] = sample->frames[i];
	for (size_t i = 0; i < MIN(sample->branch_count, SPY_KEEPS); i++)
		seen.branches[i] = sample->branches[i];
	g_array_append_val(current->samples, seen);
}

static void keep_trace_event(G_GNUC_UNUSED struct pv_run *run, G_GNUC_UNUSED void *state,
			     const struct pv_trace_event *event)
{
	g_array_append_vals(current->trace_events, event, 1);
}

static void keep_recording(struct pv_run *run, G_GNUC_UNUSED void *state)
{
	current->recording = *pv_recording(run);
}

const struct pv_check spy_check = {
	.size = sizeof(struct pv_check),
	.id = "spy",
	.message_id = "00000000000000000000000000000001",
	.severity = PV_NOTE,
	.summary = "keeps what it sees",
	.explanation = "Only tests use it.",
	.remedy = "None is needed.",
	.sample = keep_sample,
	.trace = keep_trace_event,
	.finish = keep_recording,
};
