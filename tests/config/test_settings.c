/* How the defaults, the file, a spool's own keys and the flags add up. */
#include <string.h>

#include "config/value.h"
#include "support/configured.h"
#include "support/test.h"

static const char fleet[] = "jobs: 3\n"
			    "symfs: [/srv/a, /srv/b]\n"
			    "labels: {team: \"d\\\"b\\\\ \\e\\x7f\\u0085\\u2028é\\U000E0001.\"}\n"
			    "checks:\n"
			    "  toy-range: {severity: error, least: 5, motto: 'a: b'}\n"
			    "suppressions: [{host: a, reason: first}]\n"
			    "spools:\n"
			    "  - '/spool/plain /'\n"
			    "  - path: /spool/own\n"
			    "    sort: yes\n"
			    "    label_pattern: '{service}/*'\n"
			    "    symfs: /srv/c\n"
			    "    for: bolt\n"
			    "    labels: {tier: canary}\n"
			    "    checks: {toy-range: {share: 50}, toy-shape: off}\n"
			    "    require: toy-range\n"
			    "    suppressions: [{labels: {service: 'w*'}, reason: second}]\n";

static const struct policy *policy_of(const struct settings *settings, size_t spool)
{
	require(spool < settings->spools->len);
	return ((const struct spool_settings *)settings->spools->pdata[spool])->policy;
}

static const char *range_option(const struct policy *policy, const char *name)
{
	return g_hash_table_lookup(policy_check(policy, "toy-range")->options, name) ?: "unset";
}

TEST(a_spool_inherits_the_top_level)
{
	AUTO(settings) settings = configured(fleet);
	const struct policy *policy = policy_of(settings, 0);

	assert_int_equal(policy->symfs->len, 2);
	assert_int_equal(policy->suppressions->len, 1);
	assert_int_equal(policy->consumer, PV_FOR_NONE);
	assert_int_equal(policy_check(policy, "toy-range")->severity, PV_ERROR);
	assert_string_equal(range_option(policy, "share"), "unset");
	assert_true(policy_check(policy, "toy-shape")->enabled);
}

TEST(a_spool_replaces_roots_and_adds_to_checks_labels_and_suppressions)
{
	AUTO(settings) settings = configured(fleet);
	const struct policy *policy = policy_of(settings, 1);

	assert_int_equal(policy->symfs->len, 1);
	assert_string_equal(policy->symfs->pdata[0], "/srv/c");
	assert_int_equal(policy->consumer, PV_FOR_BOLT);
	assert_string_equal(range_option(policy, "least"), "5");
	assert_string_equal(range_option(policy, "share"), "50");
	assert_true(policy_check(policy, "toy-range")->required);
	assert_false(policy_check(policy, "toy-shape")->enabled);
	assert_int_equal(g_hash_table_size(policy->labels), 2);
	assert_int_equal(policy->suppressions->len, 2);
	assert_false(policy_check(settings->policy, "toy-range")->required);
}

TEST(flags_override_the_file_in_every_spool)
{
	AUTO(settings)
	settings = configured(fleet, { "jobs", "9" }, { "jobs", "7" }, { "symfs", "/" },
			      { "for", "autofdo" }, { "enable", "toy-shape" });
	const struct policy *policy = policy_of(settings, 1);

	assert_int_equal(settings->jobs, 7);
	assert_int_equal(policy->symfs->len, 1);
	assert_string_equal(policy->symfs->pdata[0], "/");
	assert_int_equal(policy->consumer, PV_FOR_AUTOFDO);
	assert_true(policy_check(policy, "toy-shape")->enabled);
}

TEST(a_spool_flag_keeps_what_the_file_says_of_that_spool)
{
	AUTO(settings)
	settings = configured(fleet, { "spool", "/spool/own/" }, { "spool", "/new" });

	assert_int_equal(settings->spools->len, 2);
	assert_int_equal(policy_of(settings, 0)->consumer, PV_FOR_BOLT);
	assert_int_equal(policy_of(settings, 1)->consumer, PV_FOR_NONE);
}

TEST(the_last_word_on_a_check_stands)
{
	AUTO(settings)
	settings = configured("", { "disable", "*" }, { "enable", "toy-range, toy-shape" },
			      { "disable", "*-shape" });

	for (size_t i = 0; i < registry_count(settings->registry); i++)
		assert_int_equal(
			settings->policy->checks[i].enabled,
			g_str_equal(registry_at(settings->registry, i)->check->id, "toy-range"));
}

TEST(requiring_a_check_by_name_turns_it_on)
{
	AUTO(settings) settings = configured("checks: {toy-*: off}", { "require", "toy-shape" });

	assert_true(policy_check(settings->policy, "toy-shape")->enabled);
	assert_false(policy_check(settings->policy, "toy-range")->enabled);
}

TEST(a_glob_requires_only_the_checks_that_are_on)
{
	AUTO(settings) settings = configured("checks: {toy-shape: off}", { "require", "*" });

	assert_true(policy_check(settings->policy, "toy-range")->required);
	assert_false(policy_check(settings->policy, "toy-shape")->enabled);
}

TEST(a_bad_flag_is_named)
{
	static const char *const mistakes[][3] = {
		{ "jobs", "many", "--jobs: 'many' is not a whole number*" },
		{ "symfs", "/no/such", "--symfs: /no/such: No such file or directory" },
		{ "symfs", "", "--symfs: the value is empty" },
		{ "enable", "toy-shap", "--enable: unknown check*did you mean 'toy-shape'?" },
		{ "disable", "", "--disable: unknown check*" },
		{ "label", "team", "--label: the value is empty" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
		g_autofree char *error = NULL;

		assert_null(
			configured_bytes("", 0, FLAGS({ mistakes[i][0], mistakes[i][1] }), &error));
		if (!g_pattern_match_simple(mistakes[i][2], error))
			fail_msg("%s", error);
	}
}

TEST(what_is_printed_reads_back_the_same)
{
	AUTO(settings) first = configured(fleet);
	g_autofree char *dump = configured_dump(first);
	AUTO(settings) second = configured(dump);
	g_autofree char *again = configured_dump(second);

	assert_string_equal(again, dump);
	assert_string_equal(g_hash_table_lookup(second->policy->labels, "team"),
			    g_hash_table_lookup(first->policy->labels, "team"));
	assert_int_equal(policy_of(second, 1)->suppressions->len, 2);
	assert_string_equal(range_option(policy_of(second, 1), "share"), "50");
	assert_int_equal(policy_check(second->policy, "toy-shape")->severity, 0);
}

TEST(a_pattern_takes_labels_from_a_path)
{
	/* The pattern, the path, and the value of {a}. */
	static const char *const rows[][3] = {
		{ "{a}/{b}/*", "web/v2/perf.data", "web" },
		{ "{a}/{b}/*", "web/perf.data", "" },
		{ "{b}/{a}", "web/v2/host/perf.data", "v2" },
		{ "**/{a}-*.data", "x/y/web-17.data", "web" },
		{ "**/{a}.data", "web.data", "web" },
		{ "{a}.data", "webxdata", "" },
		{ "é+/{a}/", "é+/caf\xe9/perf.data", "caf\xe9" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		const struct spool_settings spool = { .label_pattern = (char *)rows[i][0] };
		g_autoptr(GHashTable) labels = spool_settings_labels(&spool, rows[i][1]);

		assert_string_equal(g_hash_table_lookup(labels, "a") ?: "", rows[i][2]);
	}
}

TEST(durations_and_sizes_take_the_usual_units)
{
	static const struct {
		int (*parse)(const char *, uint64_t *, char **);
		const char *text;
		uint64_t value; /* 0: refused */
	} rows[] = {
		{ value_duration, "30", 30000000 },
		{ value_duration, "200ms", 200000 },
		{ value_duration, "1.5 h", 5400000000 },
		{ value_duration, "5m", 300000000 },
		{ value_duration, "-1s", 0 },
		{ value_duration, "nan", 0 },
		{ value_duration, "1e30s", 0 },
		{ value_duration, "1,5s", 0 },
		{ value_size, "512M", 512 << 20 },
		{ value_size, "0.5 GiB", 512 << 20 },
		{ value_size, "1gb", 1 << 30 },
		{ value_size, "G", 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *error = NULL;
		uint64_t value = 0;

		assert_int_equal(rows[i].parse(rows[i].text, &value, &error),
				 rows[i].value ? 0 : -EINVAL);
		assert_int_equal(value, rows[i].value);
	}
}

TEST(built_in_checks_keep_the_rules_for_plug_ins)
{
	AUTO(registry) built_in = registry_new();
	g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < registry_count(built_in); i++) {
		const struct pv_check *check = registry_at(built_in, i)->check;
		char *error = NULL;

		if (registry_verify_descriptor(check, &error) < 0)
			fail_msg("%s", error);
		assert_true(g_hash_table_add(ids, (void *)check->message_id));
		assert_true(i == 0 ||
			    strcmp(registry_at(built_in, i - 1)->check->id, check->id) < 0);
	}
}
