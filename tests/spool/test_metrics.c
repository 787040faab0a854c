#include <glib.h>
#include <string.h>

#include "output/metrics.h"
#include "support/test.h"

TEST(a_spool_name_cannot_leave_its_label)
{
	AUTO(metrics) metrics = metrics_new();

	metrics_set(metrics, METRIC_LAST_RECORDING, "/a\"} 1\nup\xff", 1798225200);
	g_autofree char *text = metrics_text(metrics);
	assert_non_null(strstr(text, "\nperfvet_last_recording_timestamp_seconds"
				     "{spool=\"/a\\\"} 1\\\\x0aup\\\\xff\"} 1798225200\n"));
}

TEST(findings_count_by_check_and_go_with_their_spool)
{
	AUTO(metrics) metrics = metrics_new();
	json_object *entries = json_tokener_parse(
		"[{\"check\":\"wrong-image\",\"severity\":\"error\"},{\"verdict\":\"bad\"}]");

	metrics_count_verdict(metrics, "/a", entries);
	metrics_count_verdict(metrics, "/ab", entries);
	metrics_count_verdict(metrics, "/ab", entries);
	json_object_put(entries);
	metrics_remove_spool(metrics, "/a");

	g_autofree char *text = metrics_text(metrics);
	assert_non_null(strstr(text,
			       "\nperfvet_findings_total"
			       "{spool=\"/ab\",check=\"wrong-image\",severity=\"error\"} 2\n"));
	assert_null(strstr(text, "\"/a\""));
}
