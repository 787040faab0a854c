#include "output/workload_table.h"

#include "base/escape.h"
#include "base/number.h"
#include "verdict/entry.h"

#define ALWAYS_SHOWN 10

static void append_share(GString *text, json_object *workload, const char *key, int width)
{
	const double percent = entry_figure(workload, key);

	g_string_append_printf(text, "%*s", width,
			       percent < 0 ? "-" : percent_format(percent).text);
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
	size_t left_out = 0;

	if (element_count(workloads) < 2)
		return;

	g_string_append(text, "    share  reach main  named  status      workload\n");
	FOR_EACH_ELEMENT (workload, workloads) {
		if (all || workload_at < ALWAYS_SHOWN ||
		    g_strcmp0(entry_text(workload, "status"), "clean") != 0)
			append_row(text, workload);
		else
			left_out++;
	}
	if (left_out)
		g_string_append_printf(text, "%30s%-10s  %zu more, which --verbose lists\n", "",
				       "clean", left_out);
}
