/*
 * The input is a YAML file. If it is valid, what `perfvet config` prints must read back the same.
 */
#include <string.h>

#include "fuzz/fuzz.h"
#include "support/configured.h"

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		("jobs: 3\ntime_limit: 1.5h\nmemory_limit: 512M\nscratch_limit: 1G\nsink: json\n"
		 "state_dir: ~/s\nmetrics_file: /m\nsettle_time: 0\nrescan_interval: 5\n"
		 "max_attempts: 2\njournal_rate: 0\nplugins: [/toys.so]\n"),
		("symfs: &roots [/a, /b]\nbuildid_dirs: *roots\nvmlinux: /v\nfor: bolt\n"
		 "targets: 'lib*'\nlabels: {team: \"d\\tb\"}\nrequire: toy-shape\n"),
		("checks:\n  - toy-shape\n  - 'toy-*': error\n    toy-range:\n      <<: {least: "
		 "5}\n"
		 "      enabled: yes\n      severity: note\n      share: 2.5%\n      strict: on\n"
		 "      motto: >\n        a b\n"),
		("suppressions:\n  - {check: toy-range, cause: a, file: b, image: c, host: d,\n"
		 "     kernel: e, cpu_model: f, recorder: g, labels: {a: b}, reason: h,\n"
		 "     until: 2030-06-30}\n"),
		("spools:\n  - /a\n  - path: /b\n    sort: true\n    for: autofdo\n"
		 "    label_pattern: '**/{service}/{release}-*'\n    checks: {toy-shape: off}\n"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *error = NULL;
	AUTO(settings) settings = configured_bytes(data, size, FLAGS(), &error);

	if (!settings) {
		if (!g_str_has_prefix(error, "FILE:") && !g_str_has_prefix(error, "--plugin: "))
			g_error("this does not say where the mistake is: %s", error);
		return 0;
	}

	for (size_t i = 0; i < settings->spools->len; i++)
		g_hash_table_unref(spool_settings_labels(settings->spools->pdata[i], "a/b/c-d"));

	g_autofree char *dump = configured_dump(settings);
	AUTO(settings) again = configured(dump);
	g_autofree char *second_dump = configured_dump(again);

	if (!g_str_equal(dump, second_dump))
		g_error("this:\n%s\nreads back as:\n%s", dump, second_dump);
	return 0;
}
