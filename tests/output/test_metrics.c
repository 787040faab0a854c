#include <glib.h>
#include <string.h>

#include "output/metrics.h"
#include "support/test.h"

static void see(struct metrics *metrics, const char *name, const char *program, bool with_programs)
{
	g_autofree char *text = g_strdup_printf(
		"{\"workloads\": [{\"name\": \"%s\", \"program\": \"%s\", \"stacks\": 100, "
		"\"rooted_percent\": 50, \"status\": \"suspect\"}]}",
		name, program);
	json_object *summary = json_tokener_parse(text);

	metrics_set_workloads(metrics, "/spool", summary, with_programs);
	json_object_put(summary);
}

TEST(only_the_workloads_seen_last_keep_their_gauges)
{
	AUTO(metrics) metrics = metrics_new();

	for (int i = 0; i < 3 * METRICS_MOST_WORKLOADS; i++) {
		g_autofree char *name = g_strdup_printf("w%03d.service", i);

		see(metrics, name, "/bin/w", true);
	}

	g_autofree char *text = metrics_text(metrics);
	g_auto(GStrv) parts = g_strsplit(text, "perfvet_workload_rooted_ratio{", -1);

	assert_int_equal(g_strv_length(parts), METRICS_MOST_WORKLOADS + 1);
	assert_non_null(strstr(text, "_ratio{spool=\"/spool\",workload=\"w599.service\"} 0.5\n"));
	assert_null(strstr(text, "w000"));
}

TEST(the_paths_of_a_users_programs_stay_out_of_the_metrics)
{
	AUTO(metrics) metrics = metrics_new();

	see(metrics, "/home/a/secret", "/home/a/secret", false);
	see(metrics, "web.service", "/home/a/secret", false);

	g_autofree char *text = metrics_text(metrics);

	assert_null(strstr(text, "secret"));
	assert_non_null(strstr(text, "web.service"));
}
