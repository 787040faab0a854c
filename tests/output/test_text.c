/* The lines under a finding's headline. */
#include <glib.h>
#include <string.h>

#include "output/text.h"
#include "support/test.h"

static void assert_details(const char *severity, const char *members, const char *expected)
{
	g_autofree char *json = g_strdup_printf("[{'severity': '%s', %s}]", severity, members);
	json_object *entries = json_tokener_parse(g_strdelimit(json, "'", '"'));
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_int_equal(text_write(stream, entries, (struct text_style){ 0 }), 0);
	fclose(stream);
	json_object_put(entries);
	assert_string_equal(strchr(text, '\n') + 1, expected);
}

TEST(a_share_is_never_rounded_to_none_or_all)
{
	assert_details("error", "'count': 1, 'total': 1000000000",
		       "    count:  1 of 1,000,000,000 (<0.1%)\n");
	assert_details("error", "'count': 99999, 'total': 100000",
		       "    count:  99,999 of 100,000 (>99.9%)\n");
	assert_details("error", "'count': 7, 'total': 7", "    count:  7 of 7 (100%)\n");
}

TEST(what_the_message_says_is_not_said_again)
{
	assert_details("error",
		       "'message': '/a ends early', 'image': '/a', "
		       "'examples': [{'offset': 16, 'detail': 'ends early'}]",
		       "    at:     file offset 0x10\n");
	assert_details("error",
		       "'message': '/a is odd', 'image': '/a', 'build_id': 'ab12', "
		       "'examples': [{'offset': 16, 'detail': 'ends early'}]",
		       "    image:  /a, build-id ab12\n    at:     file offset 0x10: ends early\n");
}

TEST(a_fault_gets_three_different_places_and_a_note_one)
{
	static const char members[] =
		"'count': 5, 'examples': [{'address': '0x1'}, {'address': '0x1', 'cpu': 1}, "
		"{'address': '0x1', 'detail': 'odd'}, {'address': '0x2'}, {'address': '0x3'}]";

	assert_details("warning", members,
		       "    count:  5\n    at:     0x1\n            0x1: odd\n            0x2\n");
	assert_details("note", members, "    at:     0x1\n");
}

static void assert_summary(bool verbose, const char *members, const char *expected)
{
	g_autofree char *json = g_strdup_printf(
		"[{'type': 'summary', 'file': 'f', 'verdict': 'clean', 'status': 'clean', "
		"'complete': true, %s}]",
		members);
	json_object *entries = json_tokener_parse(g_strdelimit(json, "'", '"'));
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_int_equal(text_write(stream, entries, (struct text_style){ .verbose = verbose }), 0);
	fclose(stream);
	json_object_put(entries);
	assert_string_equal(text, expected);
}

TEST(the_summary_gives_the_figures_that_are_known)
{
	assert_summary(false,
		       "'samples': 1000, 'rooted_percent': 74, 'named_percent': 0, "
		       "'compared_percent': 0, 'build_id_only_percent': 100",
		       "f: clean (1,000 samples, 74% of stacks reach main, 0% of samples named, "
		       "build-id matches)\n");
	assert_summary(false, "'samples': 1, 'compared_percent': 80, 'build_id_only_percent': 15",
		       "f: clean (1 sample, 80% compared with the binaries, build-id matches for "
		       "another 15%)\n");
}

TEST(no_share_in_the_summary_hides_what_it_leaves_out)
{
	assert_summary(
		false, "'samples': 1000, 'named_percent': 100, 'looked_up_percent': 56",
		"f: clean (1,000 samples, 56% of samples named, 44% could not be looked up)\n");
	assert_summary(false,
		       "'samples': 1000, 'stacks': 300, 'rooted_percent': 99, 'whole_percent': 90",
		       "f: clean (1,000 samples, 99% of 300 user stacks reach main)\n");
	assert_summary(
		false, "'samples': 1000, 'stacks': 990, 'rooted_percent': 99, 'whole_percent': 2",
		"f: clean (1,000 samples, 99% of stacks reach main, 2% have every caller)\n");
}

TEST(checks_that_lack_the_same_thing_share_a_line)
{
	static const char members[] = "'skipped': {'a': 'long story; supply it', 'b': 'other; "
				      "update', 'c': 'short; supply it'}";

	assert_summary(false, members,
		       "f: clean (no samples)\n"
		       "    not checked: long story; supply it [a, c]\n"
		       "    not checked: other; update [b]\n");
	assert_summary(true, members,
		       "f: clean (no samples)\n"
		       "    not checked: long story; supply it [a]\n"
		       "    not checked: other; update [b]\n"
		       "    not checked: short; supply it [c]\n");
}

TEST(verbose_text_describes_the_recording_and_escapes_its_names)
{
	assert_summary(
		true,
		"'host': 'web', 'duration_seconds': 2.5, 'events': [{'name': 'cycles', "
		"'samples': 9, 'frequency': 4000, 'call_graph': 'fp'}], 'processes': [{'pid': "
		"7, 'name': 'a\\nb', 'share': 100}], 'images': [{'path': '/a', 'share': 60, "
		"'found': true, 'file': '/r/a'}, {'path': '/b', 'share': 40}]",
		"f: clean (no samples)\n"
		"    origin: host web\n"
		"    time:   2.5 s\n"
		"    events: cycles (9 samples, 4,000 Hz, call graph fp)\n"
		"    tasks:  100%   a\\x0ab, pid 7\n"
		"    images: 60%    /a, read from /r/a\n"
		"            40%    /b, no file\n");
}

static void assert_text(const char *quoted, const char *expected)
{
	g_autofree char *json = g_strdup(quoted);
	json_object *entries = json_tokener_parse(g_strdelimit(json, "'", '"'));
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_int_equal(text_write(stream, entries, (struct text_style){ .fold_notes = true }), 0);
	fclose(stream);
	json_object_put(entries);
	assert_string_equal(text, expected);
}

#define FINDING(severity, check, message) \
	"{'file': 'a', 'severity': '" severity "', 'check': '" check "', 'message': '" message "'}"
#define CLAUSE "a clause of sixty characters that has no place to be parted"

TEST(a_long_message_is_parted_after_the_last_clause_that_fits)
{
	assert_text("[" FINDING("error", "c", CLAUSE ": " CLAUSE " (a, b); " CLAUSE) "]",
		    "a: error: " CLAUSE ": " CLAUSE " (a, b) [c]\n    detail: " CLAUSE "\n");
	assert_text("[" FINDING("error", "c", CLAUSE ": " CLAUSE " (a, b) " CLAUSE) "]",
		    "a: error: " CLAUSE " [c]\n    detail: " CLAUSE " (a, b) " CLAUSE "\n");
	assert_text("[" FINDING("error", "c", CLAUSE CLAUSE CLAUSE ", so") "]",
		    "a: error: " CLAUSE CLAUSE CLAUSE " [c]\n    detail: so\n");
}

TEST(notes_fold_into_one_line)
{
	assert_text("[" FINDING("warning", "w", "act") "," FINDING("note", "m", "x") "," FINDING(
			    "note", "m", "y") "," FINDING("note", "n", "z") "]",
		    "a: warning: act [w]\na: note: --verbose shows 3 notes [m, n]\n");
	assert_text("[" FINDING("note", "m", "x") "]", "a: note: x [m]\n");
}
