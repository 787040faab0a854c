/* The file as people save and mistype it. */
#include <string.h>

#include "support/configured.h"
#include "support/test.h"

static const char plain[] = "jobs: 3\n"
			    "symfs:\n"
			    "  - /srv/root\n"
			    "checks:\n"
			    "  toy-range:\n"
			    "    severity: error\n"
			    "    strict: true\n"
			    "    share: 2.5\n"
			    "  toy-shape: false\n"
			    "suppressions:\n"
			    "  - host: café-*\n"
			    "    reason: known\n"
			    "    until: 2030-06-30\n";

static void assert_reads_as(const char *expected_yaml, const void *yaml, size_t size)
{
	g_autofree char *error = NULL;
	AUTO(settings) expected = configured(expected_yaml);
	AUTO(settings) actual = configured_bytes(yaml, size, FLAGS(), &error);

	assert_string_equal(error ?: "", "");

	g_autofree char *expected_dump = configured_dump(expected);
	g_autofree char *actual_dump = configured_dump(actual);

	assert_string_equal(actual_dump, expected_dump);
}

TEST(other_spellings_read_the_same)
{
	static const char *const edits[][2] = {
		{ "\n", "\r\n" },
		{ "\n", "\r" },
		{ "\n", "  \t\n\n" },
		{ "\n", " # why\n" },
		{ "jobs", "\xef\xbb\xbfjobs" },
		{ "jobs", "%YAML 1.1\n---\njobs" },
		{ "06-30\n", "06-30\n...\n" },
		{ "06-30\n", "06-30\n---\n" },
		{ "06-30\n", "06-30" },
		{ "jobs: 3", "\"jobs\":\t'3'" },
		{ "\n  - /srv/root", " /srv/root/" },
		{ "\n  - /srv/root", " [\"/srv//root\"]" },
		{ "true", "yes" },
		{ "true", "On" },
		{ "true", "\"True\"" },
		{ "false", "OFF" },
		{ "false", "{enabled: no}" },
		{ "error", "Error" },
		{ "2.5", "2.50 %" },
		{ "known", ">\n      known" },
		{ "2030-06-30", "\"2030/06/30\"" },
		{ "  toy-", "- toy-" },
		{ "    strict: true", "    <<: {strict: true, share: 7}" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
		g_autoptr(GString) yaml = g_string_new(plain);

		assert_true(g_string_replace(yaml, edits[i][0], edits[i][1], 0) > 0);
		assert_reads_as(plain, yaml->str, yaml->len);
	}
}

TEST(utf16_from_a_windows_editor_reads_the_same)
{
	gsize size;
	g_autofree char *yaml = g_convert(plain, -1, "UTF-16", "UTF-8", NULL, &size, NULL);

	assert_reads_as(plain, yaml, size);
}

TEST(a_file_that_says_nothing_means_the_defaults)
{
	static const char *const files[] = {
		"\n", "\xef\xbb\xbf", "# later\n", "---\n", "{}", "jobs:\nchecks:\nspools: ~\n"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		assert_reads_as("", files[i], strlen(files[i]));
}

TEST(an_alias_stands_for_its_anchor)
{
	static const char yaml[] = "symfs: &roots [/a, /b]\nbuildid_dirs: *roots\n";

	assert_reads_as("symfs: [/a, /b]\nbuildid_dirs: [/a, /b]\n", yaml, strlen(yaml));
}

static void assert_refused(const char *yaml, const char *expected)
{
	g_autofree char *error = NULL;
	AUTO(settings) settings = configured_bytes(yaml, strlen(yaml), FLAGS(), &error);

	if (settings || !g_pattern_match_simple(expected, error))
		fail_msg("%.200s\ngave: %s\n not: %s", yaml, error ?: "no error", expected);
}

TEST(a_mistake_is_named_with_its_line_and_the_nearest_word)
{
	static const char *const mistakes[][2] = {
		{ "jobs: 2\nspool: /a", "FILE:2: unknown key 'spool'; did you mean 'spools'?" },
		{ "state-dir: /a", "FILE:1: unknown key 'state-dir'; did you mean 'state_dir'?" },
		{ "checks:\n  toy-rnage: on",
		  "FILE:2: unknown check 'toy-rnage'; did you mean 'toy-range'?" },
		{ "checks:\n  toy-range:\n    shore: 2",
		  "FILE:3: unknown key 'shore'; did you mean 'share'?" },
		{ "checks:\n  toy-range: warn",
		  "FILE:2: toy-range: unknown value 'warn'; did you mean 'warning'?" },
		{ "checks:\n  toy-range: {severity: fatal}",
		  "FILE:2: severity: unknown severity 'fatal'; the choices are note, warning, "
		  "error" },
		{ "checks:\n  toy-range: {share: 101}",
		  "FILE:2: share: '101' is not a percentage*" },
		{ "checks:\n  toy-range:\n    share: 2,5",
		  "FILE:3: share: '2,5' is not a percent*" },
		{ "checks:\n  toy-range: {least: -1}",
		  "FILE:2: least: '-1' is not a whole number*" },
		{ "checks:\n  toy-range: {strict: maybe}",
		  "FILE:2: strict: 'maybe' is not true or*" },
		{ "require: [toy]", "FILE:1: require: unknown check 'toy'; did you mean 'toy-*" },
		{ "for: autofod",
		  "FILE:1: for: unknown consumer 'autofod'; did you mean 'autofdo'?" },
		{ "jobs: 0", "FILE:1: jobs: '0' is not a whole number from 1 to 256*" },
		{ "jobs: [1]", "FILE:1: jobs: expected a single value, but found a list" },
		{ "jobs: 1\njobs: 2", "FILE:2: the key 'jobs' is given twice" },
		{ "jobs:2", "FILE:1: expected 'key: value' pairs, but found 'jobs:2'" },
		{ "memory_limit: 512", "FILE:1: memory_limit: '512' is under 1M; give a unit*" },
		{ "time_limit: 0", "FILE:1: time_limit: it must be above 0" },
		{ "settle_time: soon", "FILE:1: settle_time: 'soon' is not a duration*" },
		{ "symfs: /dev/null", "FILE:1: symfs: /dev/null is not a directory" },
		{ "vmlinux: /", "FILE:1: vmlinux: / is not a regular file" },
		{ "labels: {Team: a}", "FILE:1: 'Team' is no label name*" },
		{ "checks:\n\ttoy-range: off", "FILE:2: *indent with spaces*" },
		{ "targets:\n  - *.so", "FILE:2: *put quotes around a value that starts with *" },
		{ "targets:\n  - *server",
		  "FILE:2: *put quotes around a value that starts with *" },
		{ "jobs: 1\n\nlabels: {a: caf\xe9 }", "FILE:3: *save the file as UTF-8 text" },
		{ "\njobs:\u00a01\nsink: text", "FILE:2: there is a no-break space*" },
		{ "state_dir: \"a\\0b\"", "FILE:1: a value holds a NUL character" },
		{ "jobs: 1\n---\njobs: 2", "FILE:3: a second document starts here*" },
		{ "spools:\n  - sort: true", "FILE:2: spools: a spool needs a 'path'" },
		{ "spools:\n  - /a\n  - /a/b", "FILE:3: spools: /a/b overlaps the spool /a" },
		{ "spools:\n  - path: /a\n    jobs: 1", "FILE:3: unknown key 'jobs'*" },
		{ "spools:\n  - path: /a\n    label_pattern: {service}", "FILE:3: *put quotes*" },
		{ "spools:\n  - path: /a\n    label_pattern: {service}/x", "FILE:3: *put quotes*" },
		{ "suppressions:\n  - check: toy-range", "FILE:2: *needs a 'reason'" },
		{ "suppressions:\n  - reason: all", "FILE:2: *say what to suppress*" },
		{ "suppressions:\n  - check: toy-range\n    host:\n    reason: x",
		  "FILE:3: host: expected a single value, but found nothing" },
		{ "suppressions:\n  - check: toy-range\n    labels:\n    reason: x",
		  "FILE:3: labels: name a label*" },
		{ "suppressions:\n  - {host: a, reason: x, until: 01/02/2030}",
		  "FILE:2: until: '01/02/2030' is not a date written as YYYY-MM-DD" },
		{ "suppressions:\n  - {host: a, reason: x, until: 2030-02-30}", "*is not a date*" },
		{ "require: toy-range\nspools:\n  - path: /a\n    checks: {toy-range: off}",
		  "FILE:4: 'toy-range' is required, so it cannot be disabled" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
		assert_refused(mistakes[i][0], mistakes[i][1]);
}

TEST(a_file_past_the_limits_is_refused)
{
	g_autofree char *deep = g_strnfill(100, '[');
	g_autofree char *large = g_strnfill(5 << 20, '#');
	g_autoptr(GString) aliases = g_string_new("a0: &a0 [x, x]\n");

	for (int i = 1; i < 60; i++)
		g_string_append_printf(aliases, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);

	assert_refused(deep, "FILE:1: *");
	assert_refused(large, "FILE: cannot read the configuration: it is over 4 MiB");
	assert_refused(aliases->str, "FILE:*: over 200000 values*");
	assert_refused("symfs: &loop [*loop]", "FILE:1: unknown alias*");
}
