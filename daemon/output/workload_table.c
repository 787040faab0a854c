#include "output/workload_table.h"

#include "base/escape.h"
#include "base/number.h"
#include "verdict/entry.h"

#define ALWAYS_SHOWN 10

static void append_share(GString *text, json_object *workload, const char *key, int width)
{
	json_object *value = json_object_object_get(workload, key);

	g_string_append_printf(text, "%*s", width,
			       value ? percent_format(json_object_get_double(value)).text : "-");
}

/* The name comes last, since it may be of any length. */
static void append_row(GString *text, json_object *workload)
{
	g_autofree char *status = escape_text(entry_text(workload, "status") ?: "");
	g_autofree char *name = escape_text(entry_text(workload, "name") ?: "");

	append_share(text, workload, "share", 9);
	append_share(text, workload, "rooted_percent", 12);
	append_share(text, workload, "named_percent", 7);
	g_string_append_printf(text, "  %-10s  %s\n", status, name);
}

void workload_table_append(GString *text, json_object *summary, bool all)
{
	json_object *workloads = entry_member(summary, "workloads", json_type_array);
	const size_t count = workloads ? json_object_array_length(workloads) : 0;
	size_t left_out = 0;

	if (count < 2)
		return;

	g_string_append(text, "    share  reach main  named  status      workload\n");
	for (size_t i = 0; i < count; i++) {
		json_object *workload = json_object_array_get_idx(workloads, i);

		if (all || i < ALWAYS_SHOWN ||
		    g_strcmp0(entry_text(workload, "status"), "clean") != 0)
			append_row(text, workload);
		else
			left_out++;
	}
	if (left_out)
		g_string_append_printf(text, "%30s%-10s  %zu more, which --verbose lists\n", "",
				       "clean", left_out);
}
