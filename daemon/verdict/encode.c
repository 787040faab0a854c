#include "verdict/encode.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "config/labels.h"
#include "config/names.h"

void encode_text(json_object *object, const char *key, const char *text)
{
	if (!text)
		return;

	g_autofree char *valid = escape_utf8(text);

	json_object_object_add(object, key, json_object_new_string(valid));
}

void encode_count(json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

void encode_time(json_object *object, const char *key, uint64_t usec)
{
	/* A recording can claim a year past 9999, which GLib and RFC 3339 refuse. */
	const uint64_t year_10000_seconds = 253402300800;

	if (usec == 0 || usec / G_USEC_PER_SEC >= year_10000_seconds)
		return;

	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)(usec / G_USEC_PER_SEC));
	g_autofree char *seconds = g_date_time_format(time, "%FT%T");
	g_autofree char *text =
		g_strdup_printf("%s.%06" PRIu64 "Z", seconds, usec % G_USEC_PER_SEC);

	encode_text(object, key, text);
}

/* Rounds down, so that 100 means all. A negative share is left out. */
static void encode_percent(json_object *object, const char *key, double percent)
{
	const double rounded = floor(percent * 100 + 1e-9) / 100;
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (percent < 0)
		return;

	g_ascii_formatd(digits, sizeof(digits), "%g", rounded);
	json_object_object_add(object, key, json_object_new_double_s(rounded, digits));
}

static json_object *encode_example(const struct example *example)
{
	json_object *object = json_object_new_object();
	g_autofree char *address = g_strdup_printf("0x%" PRIx64, example->address);

	if (example->known & PV_AT_OFFSET)
		encode_count(object, "offset", example->offset);
	encode_text(object, "part", example->part);
	if (example->known & PV_AT_CPU)
		encode_count(object, "cpu", example->cpu);
	if (example->known & PV_AT_PID)
		encode_count(object, "pid", example->pid);
	if (example->known & PV_AT_ADDRESS)
		encode_text(object, "address", address);
	encode_text(object, "symbol", example->symbol);
	encode_text(object, "demangled", example->demangled);
	encode_text(object, "image", example->image);
	if (example->known & PV_AT_TRACE) {
		encode_count(object, "trace_id", example->trace_id);
		encode_count(object, "idx", example->idx);
	}
	encode_text(object, "detail", example->detail);
	return object;
}

void encode_finding(json_object *entry, const struct finding *finding)
{
	json_object *examples = json_object_new_array();

	encode_text(entry, "check", finding->check);
	encode_text(entry, "cause", finding->cause);
	encode_text(entry, "severity", name_of(severity_names, (int)finding->severity));
	encode_count(entry, "count", finding->count);
	encode_count(entry, "total", finding->total);
	encode_text(entry, "message", finding->message);
	encode_text(entry, "remedy", finding->remedy);
	encode_text(entry, "image", finding->image);
	encode_text(entry, "build_id", finding->build_id);
	for (size_t i = 0; i < finding->example_count; i++)
		json_object_array_add(examples, encode_example(&finding->examples[i]));
	json_object_object_add(entry, "examples", examples);
}

void encode_decimal(json_object *object, const char *key, double value, const char *format)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(digits, sizeof(digits), format, value);
	if (value > 0)
		json_object_object_add(object, key, json_object_new_double_s(value, digits));
}

static json_object *encode_event(const void *element)
{
	const struct event_summary *event = element;
	json_object *object = json_object_new_object();

	encode_text(object, "name", event->name);
	encode_count(object, "samples", event->samples);
	if (event->frequency)
		encode_count(object, "frequency", event->frequency);
	if (event->period)
		encode_count(object, "period", event->period);
	encode_text(object, "call_graph", event->call_graph);
	return object;
}

static json_object *encode_side_map(const void *element)
{
	g_autofree char *name =
		g_strdup_printf("perf-%u.map", ((const struct side_map *)element)->pid);

	return json_object_new_string(name);
}

static json_object *encode_process(const void *element)
{
	const struct process_share *process = element;
	json_object *object = json_object_new_object();

	encode_count(object, "pid", process->pid);
	encode_text(object, "name", process->name);
	encode_percent(object, "share", process->percent);
	return object;
}

static json_object *encode_image(const void *element)
{
	const struct image_share *image = element;
	json_object *object = json_object_new_object();

	encode_text(object, "path", image->path);
	encode_text(object, "build_id", image->build_id);
	encode_percent(object, "share", image->percent);
	json_object_object_add(object, "found", json_object_new_boolean(image->found));
	encode_text(object, "file", image->file);
	encode_text(object, "file_build_id", image->file_build_id);
	if (image->target)
		json_object_object_add(object, "target", json_object_new_boolean(true));
	encode_decimal(object, "density", (double)image->density_thousandths / 1000, "%.3f");
	return object;
}

static void encode_list(json_object *entry, const char *key, const GPtrArray *elements,
			json_object *(*encode)(const void *element))
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < elements->len; i++)
		json_object_array_add(list, encode(elements->pdata[i]));
	json_object_object_add(entry, key, list);
}

void encode_measures(json_object *entry, const struct result *result)
{
	encode_count(entry, "samples", result->samples);
	encode_count(entry, "branch_entries", result->branch_entries);
	encode_count(entry, "trace_bytes", result->trace_bytes);
	encode_count(entry, "instructions", result->instructions);
	encode_percent(entry, "verified_percent", result->verified_percent);
	encode_percent(entry, "compared_percent", result->compared_percent);
	encode_percent(entry, "build_id_only_percent", result->build_id_only_percent);
	encode_count(entry, "spe_records", result->spe_records);
	encode_count(entry, "stacks", result->stacks);
	encode_percent(entry, "rooted_percent", result->rooted_percent);
	encode_percent(entry, "whole_percent", result->whole_percent);
	encode_percent(entry, "named_percent", result->named_percent);
	encode_decimal(entry, "duration_seconds", (double)result->duration_nsec / 1e9, "%.6f");
	encode_list(entry, "events", result->events, encode_event);
	encode_list(entry, "processes", result->processes, encode_process);
	encode_list(entry, "images", result->images, encode_image);
	if (result->side_maps->len > 0)
		encode_list(entry, "perf_maps", result->side_maps, encode_side_map);
}

void encode_origin(json_object *entry, const struct result *result, GHashTable *labels)
{
	g_autoptr(GList) names = labels_names(labels);

	encode_text(entry, "recording_id", result->recording_id);
	encode_time(entry, "recorded_at", result->recorded_at_usec);
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		encode_text(entry, origin_key(field), result->origin[field]);
	if (!names)
		return;

	json_object *object = json_object_new_object();

	for (const GList *name = names; name; name = name->next)
		encode_text(object, name->data, g_hash_table_lookup(labels, name->data));
	json_object_object_add(entry, "labels", object);
}
