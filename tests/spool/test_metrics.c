#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <string.h>

#include "output/metrics.h"

static void a_spool_name_cannot_leave_its_label(G_GNUC_UNUSED void **state)
{
	AUTO(metrics) metrics = metrics_new();

	metrics_set(metrics, METRIC_LAST_RECORDING, "/a\"} 1\nup\xff", 1798225200);
	g_autofree char *text = metrics_text(metrics);
	assert_non_null(strstr(text, "\nperfvet_last_recording_timestamp_seconds"
				     "{spool=\"/a\\\"} 1\\\\x0aup\\\\xff\"} 1798225200\n"));
}

static void findings_count_by_check_and_go_with_their_spool(G_GNUC_UNUSED void **state)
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spool_name_cannot_leave_its_label),
		cmocka_unit_test(findings_count_by_check_and_go_with_their_spool),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
