#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/each.h"
#include "base/format.h"
#include "base/log.h"
#include "worker/plugin.h"

#define HELP_COLUMN 26
#define FIRST_LONG_CODE 256

static const struct shared_option {
	unsigned groups; /* enum option_group bits */
	struct option_spec spec;
} shared_options[] = {
	{ OPTIONS_STATE, { "spool", "DIR", "a folder where recordings arrive; repeatable", 0 } },
	{ OPTIONS_STATE,
	  { "state-dir", "DIR", "where the ledger is (" SETTINGS_DEFAULT_STATE_DIR ")", 0 } },
	{ OPTIONS_DAEMON, { "sink", "SINK", "auto (default), journal, text or json", 0 } },
	{ OPTIONS_DAEMON, { "metrics-file", "FILE", "write Prometheus metrics there", 0 } },
	{ OPTIONS_DAEMON,
	  { "settle", "TIME", "how long an unfinished file must be quiet (30s)", 0 } },
	{ OPTIONS_DAEMON, { "rescan", "TIME", "how often the spools are scanned (1min)", 0 } },
	{ OPTIONS_POLICY,
	  { "binary", "FILE", "the file that the converter will get; repeatable", 0 } },
	{ OPTIONS_POLICY,
	  { "symfs", "DIR", "the root of the binaries to convert with; repeatable", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT,
	  { "buildid-dir", "DIR", "a cache laid out like ~/.debug; repeatable", 0 } },
	{ OPTIONS_POLICY, { "vmlinux", "FILE", "the kernel image to convert with", 0 } },
	{ OPTIONS_POLICY,
	  { "for", "TOOL", "also judge fitness for autofdo, bolt, llvm-profgen\nor flamegraph",
	    0 } },
	{ OPTIONS_POLICY, { "target", "GLOB", "the images that matter (all); repeatable", 0 } },
	{ OPTIONS_POLICY, { "workload", "GLOB", "the workloads to judge (all); repeatable", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT, { "enable", "GLOB", "turn checks back on", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT, { "disable", "GLOB", "turn checks off", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT,
	  { "require", "CHECK", "a skip of this check is an error; repeatable", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT,
	  { "label", "NAME=VALUE", "add a label to every finding and summary", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT,
	  { "jobs", "N", "cores to use (the CPUs, up to 8)", 'j' } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT, { "time-limit", "TIME", "for one input (10min)", 0 } },
	{ OPTIONS_POLICY | OPTIONS_INSPECT, { "memory-limit", "SIZE", "for one input (2G)", 0 } },
	{ OPTIONS_POLICY,
	  { "scratch-limit", "SIZE", "for what one recording unpacks to (64G)", 0 } },
	{ OPTIONS_CONFIG, { "plugin", "FILE.so", "load more checks; repeatable", 0 } },
	{ OPTIONS_CONFIG, { "config", "FILE", "the settings (" SETTINGS_DEFAULT_FILE ")", 0 } },
};

static const struct option_spec help_option = { "help", NULL, "print this help", 'h' };

/* A verb's options: its own, then the shared ones, then --help. */
struct grammar {
	GPtrArray *specs;
	size_t own_count;
	GArray *long_options; /* for getopt_long() */
	GString *letters;
};

static void grammar_done(struct grammar *grammar)
{
	g_ptr_array_unref(grammar->specs);
	g_array_unref(grammar->long_options);
	g_string_free(grammar->letters, true);
}

static int code_of(const struct grammar *grammar, size_t index)
{
	const struct option_spec *spec = grammar->specs->pdata[index];

	return spec->letter ? spec->letter : FIRST_LONG_CODE + (int)index;
}

static void grammar_add(struct grammar *grammar, const struct option_spec *spec)
{
	g_ptr_array_add(grammar->specs, (void *)spec);

	const struct option option = { spec->name, spec->argument ? required_argument : no_argument,
				       NULL, code_of(grammar, grammar->specs->len - 1) };

	g_array_append_vals(grammar->long_options, &option, 1);
	if (spec->letter)
		g_string_append_printf(grammar->letters, "%c%s", spec->letter,
				       spec->argument ? ":" : "");
}

static struct grammar grammar_of(const struct verb *verb)
{
	struct grammar grammar = {
		.specs = g_ptr_array_new(),
		.long_options = g_array_new(true, true, sizeof(struct option)),
		.letters = g_string_new(":"),
	};

	for (const struct option_spec *spec = verb->options; spec && spec->name; spec++)
		grammar_add(&grammar, spec);
	grammar.own_count = grammar.specs->len;
	for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
		if (verb->groups & shared_options[i].groups)
			grammar_add(&grammar, &shared_options[i].spec);
	grammar_add(&grammar, &help_option);
	return grammar;
}

static void print_help(const char *name, const struct verb *verb, const struct grammar *grammar)
{
	printf("Usage: perfvet %s [OPTIONS]%s%s\n\n%s\n\nOptions:\n", name,
	       verb->operands ? " " : "", verb->operands ?: "", verb->about);
	FOR_EACH_POINTER (const struct option_spec, spec, grammar->specs) {
		g_auto(GStrv) lines = g_strsplit(spec->help, "\n", -1);
		int column = printf("  ");

		if (spec->letter)
			column += printf("-%c, ", spec->letter);
		column += printf("--%s %s", spec->name, spec->argument ?: "");
		for (size_t j = 0; lines[j]; j++, column = 0)
			printf("%*s%s\n", MAX(HELP_COLUMN - column, 1), "", lines[j]);
	}
}

enum exit_status verb_fail(const char *format, ...)
{
	g_autofree char *message = FORMAT_ARGUMENTS(format);

	log_line("%s", message);
	return EXIT_TROUBLE;
}

enum exit_status options_complain(const struct options *options, const char *format, ...)
{
	g_autofree char *message = FORMAT_ARGUMENTS(format);

	log_line("%s", message);
	fprintf(stderr, "See `perfvet %s --help`.\n", options->verb);
	return EXIT_TROUBLE;
}

static char *unknown_option(const struct grammar *grammar, const char *word)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
	g_autofree char *typed = g_strndup(word, strcspn(word, "="));

	for (size_t i = 0; i < grammar->specs->len; i++) {
		const struct option_spec *spec = grammar->specs->pdata[i];

		if (optopt == code_of(grammar, i))
			return g_strdup_printf("--%s takes no value", spec->name);
		g_ptr_array_add(names, g_strconcat("--", spec->name, NULL));
	}
	if (optopt)
		return g_strdup_printf("unknown option '-%c'", optopt);
	return name_unknown("option", typed, (const char *const *)names->pdata);
}

/* Returns whether the verb is to go on. */
static bool take_option(struct options *options, const struct grammar *grammar, int code,
			const char *word)
{
	for (size_t i = 0; i < grammar->specs->len; i++) {
		const struct option_spec *spec = grammar->specs->pdata[i];

		if (code == code_of(grammar, i)) {
			g_array_append_vals(i < grammar->own_count ? options->own : options->shared,
					    &(struct setting_flag){ spec->name, optarg ?: "" }, 1);
			return true;
		}
	}

	g_autofree char *error = code == ':' ? g_strdup_printf("%s needs a value", word)
					     : unknown_option(grammar, word);

	options_complain(options, "%s", error);
	return false;
}

enum exit_status verb_run(const struct verb *verb, int argc, char **argv)
{
	__attribute__((cleanup(grammar_done))) struct grammar grammar = grammar_of(verb);
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct setting_flag));
	g_autoptr(GArray) shared = g_array_new(false, false, sizeof(struct setting_flag));
	struct options options = { .verb = argv[0], .own = own, .shared = shared };
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, grammar.letters->str,
				   (const void *)grammar.long_options->data, NULL)) >= 0) {
		if (code == help_option.letter) {
			print_help(argv[0], verb, &grammar);
			return EXIT_CLEAN;
		}
		if (!take_option(&options, &grammar, code, argv[optind - 1]))
			return EXIT_TROUBLE;
	}

	options.operands = argv + optind;
	options.operand_count = (size_t)(argc - optind);
	if (options.operand_count > 0 && !verb->operands)
		return options_complain(&options, "unexpected argument '%s'", options.operands[0]);

	AUTO(settings) settings = NULL;
	g_autofree char *error = NULL;

	if (verb->groups && !verb->reloads &&
	    options_load_settings(&options, &settings, &error) < 0)
		return verb_fail("%s", error);
	options.settings = settings;
	return verb->run(&options);
}

static const char *last_value(const GArray *flags, const char *name)
{
	for (size_t i = flags->len; i-- > 0;)
		if (g_str_equal(g_array_index(flags, struct setting_flag, i).name, name))
			return g_array_index(flags, struct setting_flag, i).value;
	return NULL;
}

const char *options_value(const struct options *options, const char *name)
{
	return last_value(options->own, name);
}

int options_choice(const struct options *options, const char *name, const struct name *choices,
		   int *choice)
{
	const char *value = options_value(options, name);
	g_autofree char *error = NULL;

	if (!value || name_parse(choices, "value", value, choice, &error) == 0)
		return 0;

	options_complain(options, "--%s: %s", name, error);
	return -EINVAL;
}

int options_load_settings(const struct options *options, struct settings **ret, char **ret_error)
{
	const struct settings_source source = {
		.file = last_value(options->shared, "config"),
		.flags = (const void *)options->shared->data,
		.flag_count = options->shared->len,
		.describe_plugin = plugin_describe,
	};
	const int r = settings_load(&source, ret, ret_error);

	for (size_t i = 0; r == 0 && i < (*ret)->warnings->len; i++)
		log_line("warning: %s", (const char *)(*ret)->warnings->pdata[i]);
	return r;
}
