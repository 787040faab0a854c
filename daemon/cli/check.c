#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "cli/batch.h"
#include "cli/check.h"
#include "output/jsonl.h"
#include "output/text.h"

#define FAIL_NEVER (PV_ERROR + 1)

const struct name check_formats[] = {
	{ "text", FORMAT_TEXT },
	{ "json", FORMAT_JSON },
	{ NULL, 0 },
};

static const struct name thresholds[] = {
	{ "error", PV_ERROR }, { "warning", PV_WARNING },
	{ "note", PV_NOTE },   { "never", FAIL_NEVER },
	{ NULL, 0 },
};

static const struct option_spec own_options[] = {
	CHECK_FORMAT_OPTION,
	CHECK_FAIL_ON_OPTION,
	{ "verbose", NULL, "also describe each recording: events, processes\nand images", 'v' },
	{ "print-passing", NULL, "print only the paths that pass, for xargs", 0 },
	{ "null", NULL, "end those paths with NUL, for xargs -0", '0' },
	{ 0 },
};

struct check_run {
	struct check_manner manner;
	bool *fruitful; /* by operand: it gave a recording, or an error */
	struct check_totals totals;
	bool printed_any;
	bool last_was_brief;
};

static void relay_prints(const char *path, const char *printed)
{
	g_auto(GStrv) lines = g_strsplit(printed ?: "", "\n", -1);

	for (size_t i = 0; lines[i]; i++)
		if (*lines[i])
			log_line("%s: the worker printed: %s", path, lines[i]);
}

static int print_if_passing(struct check_run *run, const char *path, const struct verdict *verdict)
{
	if ((int)verdict->worst >= run->manner.fail_on) {
		g_autofree char *worst =
			text_headline(json_object_array_get_idx(verdict->entries, 0));

		log_line("left out %s", worst);
		return 0;
	}
	if (run->manner.path_end == '\n' && strchr(path, '\n')) {
		run->totals.status =
			verb_fail("%s: left out, since its name has a newline; use --null", path);
		return 0;
	}
	return printf("%s%c", path, run->manner.path_end) < 0 || fflush(stdout) != 0 ? -errno : 0;
}

/* One-line verdicts make a list, and longer ones stand apart. */
static void space_verdicts(struct check_run *run, const struct verdict *verdict)
{
	const bool brief = !run->manner.verbose && verdict->complete &&
			   json_object_array_length(verdict->entries) == 1;

	if (run->printed_any && !(brief && run->last_was_brief))
		putchar('\n');
	run->printed_any = true;
	run->last_was_brief = brief;
}

int check_deliver(struct check_totals *totals, const struct check_manner *manner,
		  const struct verdict *verdict)
{
	const struct text_style style = { text_wants_colour(stdout), manner->verbose,
					  !manner->verbose && manner->fail_on != PV_NOTE };

	totals->statuses[verdict->status]++;
	if (verdict->status == STATUS_FAILED)
		totals->status = EXIT_TROUBLE;
	else if ((int)verdict->worst >= manner->fail_on)
		totals->status = MAX(totals->status, EXIT_FINDINGS);

	if (manner->format == FORMAT_JSON)
		return jsonl_write(stdout, verdict->entries);
	if (manner->format == FORMAT_PASSING || verdict->status == STATUS_FAILED)
		return 0;
	return text_write(stdout, verdict->entries, style);
}

static int take(void *context, const struct batch_outcome *outcome)
{
	struct check_run *run = context;
	const struct verdict *verdict = outcome->verdict;
	const char *path = outcome->input_path->path;

	relay_prints(path, outcome->printed);
	if (outcome->stray) {
		log_line("%s: ignored: %s", path, outcome->error);
		return 0;
	}

	run->fruitful[outcome->input_path->operand] = true;
	if (outcome->error)
		log_line("%s: %s%s", path, outcome->error,
			 input_archive_suffix(path) ? "; a tarball is read only for the binaries "
						      "of the recording beside it"
						    : "");
	else if (run->manner.format == FORMAT_TEXT)
		space_verdicts(run, verdict);

	const int r = check_deliver(&run->totals, &run->manner, verdict);

	return run->manner.format == FORMAT_PASSING && !outcome->error
		       ? print_if_passing(run, path, verdict)
		       : r;
}

void check_print_totals(const struct check_totals *totals, const char *things)
{
	g_autoptr(GString) line = g_string_new(NULL);
	size_t total = 0;

	for (const struct name *status = status_names; status->name; status++) {
		const size_t count = totals->statuses[status->value];

		if (count > 0)
			g_string_append_printf(line, "%s%s %s", total ? ", " : "",
					       number_format(count).text, status->name);
		total += count;
	}
	if (total > 1)
		log_line("%s %s: %s", number_format(total).text, things, line->str);
}

enum exit_status check_paths(const struct settings *settings, struct check_manner manner,
			     char *const *paths, size_t count)
{
	g_autoptr(GArray) input_paths = paths_expand(paths, count);
	g_autofree bool *fruitful = g_new0(bool, count);
	struct check_run run = { .manner = manner, .fruitful = fruitful };

	if (batch_run(settings, input_paths, NULL, take, &run) < 0)
		return EXIT_TROUBLE;

	/* A gate must not pass on an empty folder. */
	for (size_t i = 0; i < count; i++)
		if (!fruitful[i] && g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			run.totals.status =
				verb_fail("%s: there is no recording in this folder", paths[i]);
	if (run.manner.format != FORMAT_JSON)
		check_print_totals(&run.totals, "recordings");
	return run.totals.status;
}

int check_read_manner(const struct options *options, struct check_manner *ret)
{
	int format = options_value(options, "print-passing") ? FORMAT_PASSING : FORMAT_TEXT;
	int fail_on = PV_WARNING;

	if (options_choice(options, "format", check_formats, &format) < 0 ||
	    options_choice(options, "fail-on", thresholds, &fail_on) < 0)
		return -EINVAL;

	*ret = (struct check_manner){ (enum check_format)format, fail_on,
				      options_value(options, "null") ? '\0' : '\n',
				      options_value(options, "verbose") };
	return 0;
}

/* As for perf report. */
static char default_operand[] = "perf.data";

/* What is wrong with the command line as a whole; NULL if nothing is. */
static const char *misuse(const struct options *options)
{
	const bool passing = options_value(options, "print-passing");
	size_t dashes = 0;

	for (size_t i = 0; i < options->operand_count; i++)
		dashes += g_str_equal(options->operands[i], "-");

	if (options->operand_count == 0 && !file_exists(default_operand))
		return "there is no perf.data here; name a recording, a folder of them, "
		       "or - for standard input";
	if (dashes > 1)
		return "standard input can be read only once";
	if (dashes > 0 && isatty(STDIN_FILENO))
		return "standard input is a terminal; pipe a recording in";
	if (passing && options_value(options, "format"))
		return "--print-passing prints only paths, so it takes no --format";
	if (passing && options_value(options, "verbose"))
		return "--print-passing prints only paths, so it takes no --verbose";
	if (!passing && options_value(options, "null"))
		return "--null goes with --print-passing";
	return NULL;
}

static enum exit_status run_check(const struct options *options)
{
	struct check_manner manner;

	if (check_read_manner(options, &manner) < 0)
		return EXIT_TROUBLE;

	const char *complaint = misuse(options);

	if (complaint)
		return options_complain(options, "%s", complaint);

	if (options->operand_count == 0)
		return check_paths(options->settings, manner, (char *[]){ default_operand }, 1);
	return check_paths(options->settings, manner, options->operands, options->operand_count);
}

const struct verb check_verb = {
	.operands = "[PATH...]",
	.about = "Judges recordings: files, directory recordings, folders of them, or - for\n"
		 "standard input. The exit status is 0 if all pass, 1 if any has a finding at or\n"
		 "above --fail-on, and 2 if any could not be checked.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY,
	.options = own_options,
	.run = run_check,
};
