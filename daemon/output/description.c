#include "output/description.h"

#include <inttypes.h>

#include "base/format.h"
#include "base/number.h"
#include "base/origin.h"
#include "verdict/entry.h"

/* Processes and images that hold less are left to the JSON, unless they are among the first few. */
#define MIN_SHOWN_PERCENT 1
#define ALWAYS_SHOWN 3
/* Between two shares, for the status line to give both. */
#define LARGE_DIFFERENCE_PERCENT 10

void description_add(GString *list, const char *format, ...)
{
	g_autofree char *item = FORMAT_ARGUMENTS(format);

	g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

void description_add_count(GString *list, json_object *entry, const char *key, const char *one,
			   const char *many)
{
	const uint64_t count = entry_count(entry, key);

	if (count)
		description_add(list, "%s %s", number_format(count).text, count == 1 ? one : many);
}

static void add_share(GString *list, double percent, const char *of_what)
{
	if (percent >= 0)
		description_add(list, "%s %s", percent_format(percent).text, of_what);
}

/* The files that stood for the targets, which is what a user of a converter must be sure of. */
static char *target_files(json_object *summary)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(1, NULL, true);
	json_object *images = json_object_object_get(summary, "images");

	FOR_EACH_ELEMENT (image, images) {
		const char *file = entry_text(image, "file");

		if (file && entry_flag(image, "target") && entry_flag(image, "found") &&
		    !g_ptr_array_find_with_equal_func(files, file, g_str_equal, NULL))
			g_ptr_array_add(files, (void *)file);
	}
	return files->len && files->len <= ALWAYS_SHOWN ? g_strjoinv(" and ", (char **)files->pdata)
							: NULL;
}

/* An equal build-id is weaker evidence than a comparison with the code, so it is told apart. */
static void add_proof(GString *list, json_object *summary)
{
	const double compared = entry_figure(summary, "compared_percent");
	const double by_build_id = entry_figure(summary, "build_id_only_percent");
	g_autofree char *files = target_files(summary);

	if (compared > 0)
		description_add(list, "%s compared with %s", percent_format(compared).text,
				files ?: "the binaries");
	if (by_build_id >= 100)
		description_add(list, "build-id matches%s%s", files ? " " : "", files ?: "");
	else if (by_build_id >= (compared > 0 ? 1 : 0.01))
		description_add(list, "build-id matches for %s%s", compared > 0 ? "another " : "",
				percent_format(by_build_id).text);
}

static void add_stacks(GString *list, json_object *summary)
{
	const uint64_t stacks = entry_count(summary, "stacks");
	const double rooted = entry_figure(summary, "rooted_percent");
	const double whole = entry_figure(summary, "whole_percent");
	const bool few = stacks && 100 * (double)stacks < (100 - LARGE_DIFFERENCE_PERCENT) *
								  entry_figure(summary, "samples");
	g_autofree char *words =
		few ? g_strdup_printf("of %s user stacks reach main", number_format(stacks).text)
		    : NULL;

	add_share(list, rooted, words ?: "of stacks reach main");
	if (rooted - whole >= LARGE_DIFFERENCE_PERCENT)
		add_share(list, whole, "have every caller");
}

/* named_percent is a share of the code that is at hand, and says little if most is not. */
static void add_names(GString *list, json_object *summary)
{
	const double named = entry_figure(summary, "named_percent");
	const double looked_up = entry_figure(summary, "looked_up_percent");
	const bool of_all = looked_up < 0 || looked_up >= 100 - MIN_SHOWN_PERCENT;

	if (entry_figure(summary, "verified_percent") < 50 && !entry_flag(summary, "complete"))
		return;
	add_share(list, of_all ? named : named * looked_up / 100, "of samples named");
	if (!of_all)
		add_share(list, 100 - looked_up, "could not be looked up");
}

static void add_inspection(GString *list, json_object *summary)
{
	const char *owner = entry_text(summary, "owner"), *kind = entry_text(summary, "kind");
	const char *language = entry_text(summary, "language");
	const bool is_indexed =
		entry_flag(summary, "unwind_index") || g_strcmp0(language, "Go") == 0;

	if (g_str_equal(owner, "distribution"))
		g_string_append(list, "the distribution's ");
	else if (g_str_equal(owner, "needed"))
		g_string_append(list, "needed ");
	g_string_append_printf(list, "%s%s%s", language ?: "", language ? " " : "",
			       kind ?: "ELF file");
	if (!kind)
		return;

	add_share(list, entry_figure(summary, "frame_pointer_percent"), "frame pointers");
	add_share(list, entry_figure(summary, "c_library_frame_pointer_percent"),
		  "in its C library");
	add_share(list, entry_figure(summary, "unwind_table_percent"),
		  is_indexed ? "unwind tables" : "unwind tables with no index");
	add_share(list, entry_figure(summary, "named_percent"),
		  g_strcmp0(entry_text(summary, "symbols"), "debug-file") == 0
			  ? "named by a debug file"
			  : "named");
	description_add(list, "%s", entry_text(summary, "build_id") ? "build-id" : "no build-id");
	FOR_EACH_ELEMENT (library, json_object_object_get(summary, "needed"))
		if (!entry_text(library, "image"))
			description_add(list, "%s not found", entry_text(library, "name"));
}

char *description_figures(json_object *summary)
{
	GString *list = g_string_new(NULL);

	if (entry_text(summary, "owner")) {
		add_inspection(list, summary);
		return g_string_free(list, false);
	}

	description_add_count(list, summary, "samples", "sample", "samples");
	description_add_count(list, summary, "branch_entries", "branch entry", "branch entries");
	if (entry_count(summary, "spe_records"))
		description_add_count(list, summary, "spe_records", "SPE record", "SPE records");
	else
		description_add_count(list, summary, "trace_bytes", "byte of trace",
				      "bytes of trace");
	description_add_count(list, summary, "instructions", "instruction", "instructions");
	if (list->len == 0)
		g_string_append(list, "no samples");
	if (entry_figure(summary, "idle_percent") > 0)
		add_share(list, entry_figure(summary, "idle_percent"), "idle");
	add_stacks(list, summary);
	add_names(list, summary);
	add_proof(list, summary);
	return g_string_free(list, false);
}

static char *describe_event(json_object *event)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const char *call_graph = entry_text(event, "call_graph");

	description_add_count(list, event, "samples", "sample", "samples");
	description_add_count(list, event, "frequency", "Hz", "Hz");
	if (entry_count(event, "period"))
		description_add(list, "period %s",
				number_format(entry_count(event, "period")).text);
	if (call_graph)
		description_add(list, "call graph %s", call_graph);
	else if (entry_count(event, "samples"))
		description_add(list, "no call graph");
	return g_strdup_printf(list->len ? "%s (%s)" : "%s%s", entry_text(event, "name"),
			       list->str);
}

static char *describe_process(json_object *process)
{
	const char *name = entry_text(process, "name");

	return g_strdup_printf("%-6s %s%spid %" PRIu64,
			       percent_format(entry_figure(process, "share")).text, name ?: "",
			       name ? ", " : "", entry_count(process, "pid"));
}

static char *describe_image(json_object *image)
{
	const char *path = entry_text(image, "path");
	const char *file = entry_text(image, "file");
	const char *source = entry_flag(image, "found") ? "read from " : "not the same build as ";

	if (!file)
		source = "no file";
	return g_strdup_printf("%-6s %s, %s%s", percent_format(entry_figure(image, "share")).text,
			       path, source, file ?: "");
}

static void put_origin(json_object *summary, description_line_fn *put_line, void *context)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const double seconds = entry_figure(summary, "duration_seconds");

	for (enum origin_field i = 0; i < ORIGIN_FIELD_COUNT; i++)
		if (entry_text(summary, origin_key(i)))
			description_add(list, "%s %s", origin_key(i),
					entry_text(summary, origin_key(i)));
	put_line(context, "origin:", list->str);
	g_string_truncate(list, 0);
	if (seconds > 0)
		g_string_append_printf(list, seconds < 100 ? "%.3g s" : "%.0f s", seconds);
	if (entry_text(summary, "recorded_at"))
		description_add(list, "recorded at %s", entry_text(summary, "recorded_at"));
	put_line(context, "time:", list->str);
}

static void put_stacks(json_object *summary, description_line_fn *put_line, void *context)
{
	g_autoptr(GString) list = g_string_new(NULL);

	description_add_count(list, summary, "stacks", "user stack", "user stacks");
	add_share(list, entry_figure(summary, "rooted_percent"), "reach main");
	add_share(list, entry_figure(summary, "whole_percent"), "also lack no frame");
	put_line(context, "stacks:", list->str);
}

static const struct {
	const char *key;
	const char *label;
	char *(*describe)(json_object *element);
} lists[] = {
	{ "events", "events:", describe_event },
	{ "processes", "tasks:", describe_process },
	{ "images", "images:", describe_image },
};

void description_lines(json_object *summary, description_line_fn *put_line, void *context)
{
	put_origin(summary, put_line, context);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		FOR_EACH_ELEMENT (element, json_object_object_get(summary, lists[i].key)) {
			const double share = entry_figure(element, "share");
			g_autofree char *line = lists[i].describe(element);

			if (element_at < ALWAYS_SHOWN || share < 0 || share >= MIN_SHOWN_PERCENT)
				put_line(context, element_at ? "" : lists[i].label, line);
		}
	}
	put_stacks(summary, put_line, context);
}
