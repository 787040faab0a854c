#include "result/result.h"

static void finding_free(void *data)
{
	struct finding *finding = data;

	for (size_t i = 0; i < PV_MAX_EXAMPLES; i++) {
		g_free(finding->examples[i].part);
		g_free(finding->examples[i].image);
		g_free(finding->examples[i].symbol);
		g_free(finding->examples[i].demangled);
		g_free(finding->examples[i].detail);
	}
	g_free(finding->check);
	g_free(finding->cause);
	g_free(finding->message);
	g_free(finding->remedy);
	g_free(finding->image);
	g_free(finding->build_id);
	g_free(finding);
}

static void check_outcome_free(void *data)
{
	struct check_outcome *outcome = data;

	g_free(outcome->check);
	g_free(outcome->skip_reason);
	g_free(outcome);
}

static void image_share_free(void *data)
{
	struct image_share *image = data;

	g_free(image->path);
	g_free(image->build_id);
	g_free(image->file);
	g_free(image->file_build_id);
	g_free(image);
}

static void event_summary_free(void *data)
{
	struct event_summary *event = data;

	g_free(event->name);
	g_free(event->call_graph);
	g_free(event);
}

static void process_share_free(void *data)
{
	struct process_share *process = data;

	g_free(process->name);
	g_free(process);
}

struct result *result_new(void)
{
	struct result *result = g_new0(struct result, 1);

	result->findings = g_ptr_array_new_with_free_func(finding_free);
	result->outcomes = g_ptr_array_new_with_free_func(check_outcome_free);
	result->side_maps = g_ptr_array_new_with_free_func(g_free);
	result->images = g_ptr_array_new_with_free_func(image_share_free);
	result->events = g_ptr_array_new_with_free_func(event_summary_free);
	result->processes = g_ptr_array_new_with_free_func(process_share_free);
	result->rooted_percent = result->whole_percent = result->named_percent = RESULT_NO_PERCENT;
	return result;
}

void result_free(struct result *result)
{
	if (!result)
		return;

	g_ptr_array_unref(result->findings);
	g_ptr_array_unref(result->outcomes);
	g_ptr_array_unref(result->images);
	g_ptr_array_unref(result->side_maps);
	g_ptr_array_unref(result->events);
	g_ptr_array_unref(result->processes);
	g_free(result->error);
	g_free(result->undecoded_trace);
	g_free(result->recording_id);
	for (size_t i = 0; i < ORIGIN_FIELD_COUNT; i++)
		g_free(result->origin[i]);
	g_free(result);
}

static void *append_zeroed(GPtrArray *array, size_t size)
{
	void *element = g_malloc0(size);

	g_ptr_array_add(array, element);
	return element;
}

struct finding *result_add_finding(struct result *result)
{
	return append_zeroed(result->findings, sizeof(struct finding));
}

struct check_outcome *result_add_outcome(struct result *result)
{
	return append_zeroed(result->outcomes, sizeof(struct check_outcome));
}

struct image_share *result_add_image(struct result *result)
{
	return append_zeroed(result->images, sizeof(struct image_share));
}

struct event_summary *result_add_event(struct result *result)
{
	return append_zeroed(result->events, sizeof(struct event_summary));
}

struct process_share *result_add_process(struct result *result)
{
	return append_zeroed(result->processes, sizeof(struct process_share));
}

struct side_map *result_add_side_map(struct result *result)
{
	return append_zeroed(result->side_maps, sizeof(struct side_map));
}

void result_fail(struct result *result, enum result_state state, const char *format, ...)
{
	va_list arguments;

	g_free(result->error);
	va_start(arguments, format);
	result->error = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	result->state = state;
}
