/* The scanner, with json-c as its oracle. */
#include <string.h>

#include "builder/dice.h"
#include "report/scan.h"
#include "report/tree.h"
#include "support/test.h"

static const char sample[] =
	"{\"a\":\"x\\n\\\"\\u00e9\\ud83d\\ude00\\/\", \"b\" : [1,-2.5e+3,{\"c\":null}],"
	"\"d\":{},\"e\":true,\"f\":\"plain \\\\\"}";

/* The members as JSON, or NULL. Only the strings are the scanner's own reading. */
static json_object *scanned(const char *text)
{
	g_autoptr(GStringChunk) arena = g_string_chunk_new(256);
	g_autoptr(json_object) object = json_object_new_object();
	struct token key, value;
	struct scan scan;
	int r = scan_open(&scan, text, '{') ? 1 : -1;

	while (r > 0 && (r = scan_member(&scan, &key, &value)) > 0) {
		const char *content = token_text(&value, arena);

		json_object_object_add(object, token_text(&key, arena),
				       value.kind == TOKEN_STRING
					       ? json_object_new_string(content)
					       : json_tokener_parse(content ?: "null"));
	}
	return r == 0 ? g_steal_pointer(&object) : NULL;
}

TEST(what_it_accepts_it_reads_as_json_c_does)
{
	static const char letters[] = "{}[]\",:\\ 19.-eutn";
	struct dice dice = { 1 };
	unsigned accepted = 0;

	for (int i = 0; i < 20000; i++) {
		g_autofree char *text = g_strdup(sample);

		for (int changes = i % 3; changes > 0; changes--)
			text[dice_below(&dice, sizeof(sample) - 1)] =
				letters[dice_below(&dice, sizeof(letters) - 1)];

		g_autoptr(json_object) ours = scanned(text);
		g_autoptr(json_object) theirs = json_tokener_parse(text);

		accepted += ours && i % 3 > 0;
		if (ours ? !json_object_equal(ours, theirs) : i % 3 == 0)
			fail_msg("they differ on %s", text);
	}
	assert_in_range(accepted, 1000, 10000);
}

TEST(no_cut_object_is_accepted)
{
	for (size_t length = 0; length < strlen(sample); length++) {
		g_autofree char *text = g_strndup(sample, length);

		assert_null(scanned(text));
	}
}

TEST(deep_nesting_is_refused)
{
	g_autofree char *brackets = g_strnfill(1000000, '[');
	g_autofree char *text = g_strconcat("{\"a\":", brackets, NULL);

	assert_null(scanned(text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_it_accepts_it_reads_as_json_c_does),
		cmocka_unit_test(no_cut_object_is_accepted),
		cmocka_unit_test(deep_nesting_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
