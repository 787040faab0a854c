/* The supervisor believes nothing that a worker sends. */
#include <string.h>

#include "base/json_file.h"
#include "support/configured.h"
#include "support/test.h"
#include "verdict/encode.h"
#include "worker/message.h"
#include "worker/result_codec.h"

static char *honest_answer(const char *message)
{
	AUTO(result) result = result_new();

	result->recording_id = g_strdup("0123456789abcdef0123456789abcdef");
	result->samples = UINT64_MAX;
	result->verified_percent = 12.5;
	*result_add_finding(result) = (struct finding){
		.check = g_strdup("toy-range"),
		.cause = g_strdup("odd"),
		.message = g_strdup(message),
		.remedy = g_strdup("Even it."),
		.severity = PV_WARNING,
		.count = 7,
		.example_count = 1,
		.examples = { { .known = PV_AT_ADDRESS, .address = PV_PLACEHOLDER_ADDRESS } },
	};
	*result_add_outcome(result) =
		(struct check_outcome){ .check = g_strdup("toy-shape"), .outcome = OUTCOME_PASSED };
	result_add_workload(result)->name = g_strdup("shop.service");

	json_object *answer = result_encode(result);
	char *text = g_strdup(json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN));

	json_object_put(answer);
	return text;
}

/* NULL if it is refused. */
static struct result *receive(const char *text)
{
	AUTO(settings) settings = configured("");
	g_autofree char *error = NULL;
	struct result *result = NULL;
	json_object *answer;

	if (message_parse_answer(text, strlen(text), &answer) < 0)
		return NULL;

	result_decode(answer, settings->registry, &result, &error);
	json_object_put(answer);
	return result;
}

TEST(an_honest_answer_arrives_whole)
{
	g_autofree char *text = honest_answer("any \xff bytes\n\"\\");
	AUTO(result) result = receive(text);

	require(result && result->findings->len == 1);

	const struct finding *finding = result->findings->pdata[0];

	assert_int_equal(result->samples, UINT64_MAX);
	assert_true(result->verified_percent == 12.5);
	assert_string_equal(finding->message, "any \xff bytes\n\"\\");
	assert_int_equal(finding->examples[0].address, PV_PLACEHOLDER_ADDRESS);
}

TEST(a_worker_cannot_give_a_workload_its_status)
{
	g_autofree char *honest = honest_answer("it is odd");
	g_autoptr(GString) text = g_string_new(honest);

	assert_int_equal(
		g_string_replace(
			text, "\"shop.service\"",
			"\"shop.service\",\"status\":\"clean\",\"skipped\":[\"toy-range\"]", 1),
		1);

	AUTO(result) result = receive(text->str);

	require(result && result->workloads->len == 1);

	const struct result_workload *workload = result->workloads->pdata[0];

	assert_string_equal(workload->name, "shop.service");
	assert_true(workload->rooted_percent == RESULT_NO_PERCENT);

	g_autoptr(json_object) summary = json_object_new_object();

	encode_measures(summary, result);

	json_object *shown = json_element(json_object_object_get(summary, "workloads"), 0);

	assert_non_null(json_object_object_get(shown, "name"));
	assert_null(json_object_object_get(shown, "status"));
	assert_null(json_object_object_get(shown, "skipped"));
}

TEST(a_long_text_is_cut_and_not_lost)
{
	g_autofree char *message = g_strnfill(100000, 'x');
	g_autofree char *text = honest_answer(message);
	AUTO(result) result = receive(text);

	require(result);
	assert_true(
		g_str_has_suffix(((struct finding *)result->findings->pdata[0])->message, "xx..."));
}

TEST(one_lie_spoils_an_answer)
{
	static const char *const lies[][2] = {
		{ "\"state\":0", "\"state\":4" },
		{ "\"state\":0", "\"state\":3" },
		{ "\"0123456789abcdef", "\"../../../../etc/" },
		{ "12.5", "NaN" },
		{ "12.5", "100.5" },
		{ "\"toy-range\"", "\"toy-other\"" },
		{ "\"toy-shape\"", "\"toy-other\"" },
		{ "\"odd\"", "\"odd\\nPRIORITY=0\"" },
		{ "\"severity\":2", "\"severity\":0" },
		{ "\"severity\":2", "\"severity\":4" },
		{ "\"count\":7", "\"count\":-7" },
		{ "\"outcome\":1", "\"outcome\":4" },
		{ "\"Even it.\"", "null" },
		{ "\"examples\":[", "\"examples\":[{},{},{},{},{}," },
		{ "\"findings\":[", "\"findings\":[null," },
		{ "\"images\":[]", "\"images\":7" },
		{ "\"events\":[]", "\"events\":[{}]" },
		{ "\"stacks\":0", "\"stacks\":0,\"rooted_percent\":-1.0" },
		{ "\"side_maps\":[]}", "\"side_maps\":[]}{}" },
		{ "\"side_maps\":[]}", "\"side_maps\":[]" },
	};
	g_autofree char *honest = honest_answer("it is odd");

	for (size_t i = 0; i < G_N_ELEMENTS(lies); i++) {
		g_autoptr(GString) text = g_string_new(honest);

		assert_int_equal(g_string_replace(text, lies[i][0], lies[i][1], 1), 1);
		if (receive(text->str))
			fail_msg("believed %s", lies[i][1]);
	}
}

TEST(a_malformed_datagram_is_refused)
{
	static const struct {
		const char *bytes;
		size_t size;
	} rows[] = { { "", 0 },	 { "?", 1 },   { "O\0", 2 }, { "O\0\0a\0b", 6 },
		     { "P", 1 }, { "Pxx", 3 }, { "Mx", 2 } };
	struct message message;

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		assert_int_equal(
			message_parse((const uint8_t *)rows[i].bytes, rows[i].size, &message),
			-EBADMSG);

	assert_int_equal(message_parse((const uint8_t *)"O\1\2/a", 5, &message), 0);
	assert_int_equal(message.image_root, 258);
	assert_int_equal(message.text_length, 2);
}
