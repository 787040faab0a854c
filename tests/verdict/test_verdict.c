/* What the operator's policy makes of a result. */
#include "support/configured.h"
#include "support/test.h"
#include "verdict/entry.h"
#include "verdict/verdict.h"

#define NOON_2030_06_30_USEC (UINT64_C(1909051200) * G_USEC_PER_SEC)
#define TOYS_ONLY "checks:\n  '*': off\n  toy-*: on\n"

static struct result *sound_result(enum outcome range_outcome)
{
	struct result *result = result_new();

	result->state = RESULT_JUDGED;
	result->recording_id = g_strdup("0123456789abcdef0123456789abcdef");
	result->origin[ORIGIN_HOST] = g_strdup("web-17");
	result->origin[ORIGIN_KERNEL] = g_strdup("6.1.0-18-arm64");
	result->origin[ORIGIN_CPU_MODEL] = g_strdup("Xeon(R) [x]");
	*result_add_outcome(result) = (struct check_outcome){
		.check = g_strdup("toy-range"),
		.outcome = range_outcome,
		.skip_reason = range_outcome == OUTCOME_SKIPPED ? g_strdup("no binary") : NULL
	};
	*result_add_outcome(result) =
		(struct check_outcome){ .check = g_strdup("toy-shape"), .outcome = OUTCOME_PASSED };
	return result;
}

static void add(struct result *result, const char *check, enum pv_severity severity)
{
	*result_add_finding(result) = (struct finding){
		.check = g_strdup(check),
		.cause = g_strdup("odd"),
		.message = g_strdup("it is odd"),
		.remedy = g_strdup("Even it."),
		.image = g_strdup("/opt/demo/server"),
		.severity = severity,
		.count = 1,
	};
}

static struct verdict *judge_at(const struct result *result, const char *yaml, const char *file,
				uint64_t now_usec)
{
	g_autofree char *whole = g_strconcat(TOYS_ONLY, yaml, NULL);
	AUTO(settings) settings = configured(whole, { "label", "service=web" });

	return verdict_new(&(struct verdict_request){
		.result = result, .policy = settings->policy, .file = file, .now_usec = now_usec });
}

static struct verdict *judge(const struct result *result, const char *yaml)
{
	return judge_at(result, yaml, "/spool/canary/a.data", NOON_2030_06_30_USEC);
}

static json_object *entry_at(const struct verdict *verdict, size_t index)
{
	return json_object_array_get_idx(verdict->entries, index);
}

static json_object *summary_entry(const struct verdict *verdict)
{
	return entry_at(verdict, json_object_array_length(verdict->entries) - 1);
}

static const char *said_of(const struct verdict *verdict, const char *map, const char *check)
{
	return entry_text(entry_member(summary_entry(verdict), map, json_type_object), check) ?: "";
}

TEST(the_worst_finding_gives_the_verdict_and_comes_first)
{
	static const char *const verdicts[] = { NULL, "clean", "suspect", "bad" };
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	for (enum pv_severity severity = PV_NOTE; severity <= PV_ERROR; severity++) {
		add(result, "toy-range", severity);
		AUTO(verdict) verdict = judge(result, "");

		assert_string_equal(entry_text(summary_entry(verdict), "verdict"),
				    verdicts[severity]);
		assert_string_equal(entry_text(entry_at(verdict, 0), "severity"),
				    name_of(severity_names, (int)severity));
		assert_string_equal(said_of(verdict, "checks", "toy-range"),
				    severity == PV_NOTE ? "passed" : "failed");
		assert_true(verdict->complete);
	}
}

TEST(a_wrong_image_is_told_before_what_follows_from_it)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "backwards-address", PV_ERROR);
	add(result, "wrong-image", PV_ERROR);
	AUTO(verdict) verdict = judge(result, "  backwards-address: on\n  wrong-image: on\n");

	assert_string_equal(entry_text(entry_at(verdict, 0), "check"), "wrong-image");
	assert_string_equal(entry_text(entry_at(verdict, 1), "check"), "backwards-address");
}

TEST(a_skip_is_clean_but_not_complete)
{
	AUTO(result) result = sound_result(OUTCOME_SKIPPED);
	AUTO(verdict) verdict = judge(result, "");

	assert_int_equal(status_verdict(verdict->status), STATUS_CLEAN);
	assert_false(verdict->complete);
	assert_string_equal(said_of(verdict, "skipped", "toy-range"), "no binary");
}

TEST(undecoded_trace_is_not_complete_even_if_no_check_says_so)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	result->undecoded_trace = g_strdup("it is not decoded");
	AUTO(verdict) verdict = judge(result, "");

	assert_false(verdict->complete);
	assert_string_equal(said_of(verdict, "skipped", "trace"), "it is not decoded");
}

TEST(a_check_that_the_worker_left_out_is_skipped)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	g_ptr_array_set_size(result->outcomes, 1);
	AUTO(verdict) verdict = judge(result, "");

	assert_string_equal(said_of(verdict, "checks", "toy-shape"), "skipped");
}

TEST(only_a_skip_of_a_required_check_is_an_error)
{
	for (enum outcome outcome = OUTCOME_NOT_APPLICABLE; outcome <= OUTCOME_SKIPPED; outcome++) {
		AUTO(result) result = sound_result(outcome);
		AUTO(verdict) verdict = judge(result, "require: toy-range");

		assert_int_equal(status_verdict(verdict->status),
				 outcome == OUTCOME_SKIPPED ? STATUS_BAD : STATUS_CLEAN);
		if (outcome == OUTCOME_SKIPPED)
			assert_string_equal(entry_text(entry_at(verdict, 0), "message"),
					    "toy-range is required but was skipped: no binary");
	}
}

TEST(a_disabled_check_counts_for_nothing)
{
	AUTO(result) result = sound_result(OUTCOME_SKIPPED);

	add(result, "toy-range", PV_ERROR);
	AUTO(verdict) verdict = judge(result, "  toy-range: off");

	assert_int_equal(status_verdict(verdict->status), STATUS_CLEAN);
	assert_true(verdict->complete);
	assert_string_equal(said_of(verdict, "checks", "toy-range"), "disabled");
}

TEST(a_configured_severity_moves_faults_but_not_notes)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "toy-range", PV_NOTE);
	add(result, "toy-range", PV_WARNING);
	add(result, "toy-shape", PV_ERROR);
	AUTO(verdict) verdict = judge(result, "  toy-range: error\n  toy-shape: note");

	assert_int_equal(entry_count(summary_entry(verdict), "errors"), 1);
	assert_int_equal(entry_count(summary_entry(verdict), "notes"), 2);
	assert_string_equal(entry_text(entry_at(verdict, 0), "check"), "toy-range");
}

TEST(note_severity_moves_notes_and_nothing_else)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "toy-range", PV_NOTE);
	add(result, "toy-shape", PV_NOTE);
	add(result, "toy-shape", PV_WARNING);
	AUTO(verdict) verdict = judge(result, "  toy-shape: {note_severity: error}");

	assert_string_equal(entry_text(summary_entry(verdict), "status"), "bad");
	assert_int_equal(entry_count(summary_entry(verdict), "errors"), 1);
	assert_int_equal(entry_count(summary_entry(verdict), "warnings"), 1);
	assert_int_equal(entry_count(summary_entry(verdict), "notes"), 1);
	assert_string_equal(said_of(verdict, "checks", "toy-range"), "passed");
}

TEST(a_suppression_hides_what_matches_all_its_globs)
{
	static const struct {
		const char *keys;
		bool hides;
	} rows[] = {
		{ "check: toy-range", true },
		{ "check: toy-shape", false },
		{ "check: 'toy-*', cause: odd", true },
		{ "check: 'toy-*', cause: even", false },
		{ "file: a.data", true },
		{ "file: 'canary/*'", true },
		{ "file: 'anary/*'", false },
		{ "file: '/canary/*'", false },
		{ "image: server", true },
		{ "image: '/usr/*'", false },
		{ "host: 'web-1?'", true },
		{ "host: web", false },
		{ "kernel: '6.1.*'", true },
		{ "cpu_model: 'Xeon(R) [x]'", true },
		{ "recorder: '*'", false },
		{ "labels: {service: 'w*'}", true },
		{ "labels: {service: web, tier: '*'}", false },
		{ "host: web-17, until: 2030-06-30", true },
		{ "host: web-17, until: 2030-06-29", false },
	};
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "toy-range", PV_ERROR);
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *yaml =
			g_strdup_printf("suppressions: [{reason: known, %s}]", rows[i].keys);
		AUTO(verdict) verdict = judge(result, yaml);

		if (status_verdict(verdict->status) != (rows[i].hides ? STATUS_CLEAN : STATUS_BAD))
			fail_msg("%s", rows[i].keys);
		assert_int_equal(entry_count(summary_entry(verdict), "suppressed"), rows[i].hides);
	}
}

TEST(ids_follow_the_content_and_not_the_name_or_the_time)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "toy-range", PV_ERROR);
	add(result, "toy-shape", PV_ERROR);
	AUTO(verdict) first = judge(result, "");
	AUTO(verdict) moved = judge_at(result, "", "b.data", 1);
	result->recording_id[0] = 'f';
	AUTO(verdict) changed = judge(result, "");

	for (size_t i = 0; i < 3; i++) {
		const char *id = entry_text(entry_at(first, i), "id");

		assert_string_equal(entry_text(entry_at(moved, i), "id"), id);
		assert_string_not_equal(entry_text(entry_at(changed, i), "id"), id);
		assert_string_not_equal(entry_text(entry_at(first, (i + 1) % 3), "id"), id);
	}
}

TEST(a_failure_is_one_summary_with_its_cause)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	add(result, "toy-range", PV_ERROR);
	result_fail(result, RESULT_FAILED, "it broke");
	AUTO(verdict) verdict = judge(result, "");

	assert_int_equal(json_object_array_length(verdict->entries), 1);
	assert_string_equal(entry_text(summary_entry(verdict), "verdict"), "failed");
	assert_string_equal(entry_text(summary_entry(verdict), "error"), "it broke");
	assert_false(verdict->complete);
}

TEST(times_are_utc_and_an_impossible_one_is_left_out)
{
	AUTO(result) result = sound_result(OUTCOME_PASSED);

	result->recorded_at_usec = UINT64_MAX;
	AUTO(verdict) verdict = judge(result, "");

	assert_string_equal(entry_text(summary_entry(verdict), "time"),
			    "2030-06-30T12:00:00.000000Z");
	assert_null(entry_text(summary_entry(verdict), "recorded_at"));
}

TEST(a_check_that_fails_keeps_its_skip)
{
	AUTO(result) result = sound_result(OUTCOME_SKIPPED);

	add(result, "toy-range", PV_ERROR);
	AUTO(verdict) verdict = judge(result, "");

	assert_false(verdict->complete);
	assert_string_equal(said_of(verdict, "checks", "toy-range"), "failed");
	assert_string_equal(said_of(verdict, "skipped", "toy-range"), "no binary");
}
