#include <stdio.h>

#include "base/each.h"
#include "base/file.h"
#include "base/format.h"
#include "base/log.h"
#include "cli/check.h"
#include "cli/options.h"
#include "output/jsonl.h"
#include "report/read/filter.h"
#include "report/read/source.h"
#include "report/read/timestamp.h"
#include "report/render/render.h"
#include "report/stats/report.h"
#include "report/stats/sections.h"

#define DEFAULT_TOP 20

static const struct option_spec own_options[] = {
	{ "directory", "DIR", "read collected journals there; repeatable", 'D' },
	{ "input", "FILE", "read JSON Lines, or - for standard input; repeatable", 'i' },
	{ "since", "TIME", "such as 2026-03-01, yesterday or -2h", 'S' },
	{ "until", "TIME", "the same, for the end", 'U' },
	{ "where", "KEY=GLOB",
	  "only where a workload, an attribute, a label,\n"
	  "the status or a check with a finding matches;\n"
	  "repeatable",
	  0 },
	{ "by", "NAME",
	  "group by workload, host, kernel, recorder,\ncpu_model, arch, image, check or a label",
	  0 },
	{ "format", "FORMAT", "text (default), or json", 0 },
	{ "html", "FILE", "write a page there, or - for standard output", 0 },
	{ "missing-images", NULL, "only list the build-ids to fetch, busiest first", 0 },
	{ "silent-after", "SPAN", "when a host is silent (five of its usual gaps)", 0 },
	{ "top", "N", "rows in each list (" G_STRINGIFY(DEFAULT_TOP) "), or all", 0 },
	{ 0 },
};

struct run {
	struct period period;
	struct report_request request;
	GHashTable *filter;
	GArray *sources; /* struct setting_flag: "input" or "directory", and a path */
	const char *html;
	size_t top;
	int format;
	bool prints; /* text or JSON */
	bool only_images;
};

/* Returns the name of the option whose value is wrong, or NULL. */
static const char *parse_values(const struct options *options, struct run *run, char **ret_error)
{
	const uint64_t now_usec = run->request.now_usec;
	const char *since = options_value(options, "since");
	const char *until = options_value(options, "until");
	const char *silence = options_value(options, "silent-after");
	const char *rows = options_value(options, "top");
	guint64 top = SIZE_MAX;

	if (since && timestamp_parse(since, now_usec, &run->period.since_usec, ret_error) < 0)
		return "since";
	if (until && timestamp_parse(until, now_usec, &run->period.until_usec, ret_error) < 0)
		return "until";
	if (silence && timestamp_parse_duration(silence, &run->request.silence_usec, ret_error) < 0)
		return "silent-after";
	if (rows && !g_str_equal(rows, "all") &&
	    !g_ascii_string_to_unsigned(rows, 10, 1, SIZE_MAX, &top, NULL))
		return FAIL(ret_error, "top", "'%.80s' is neither a number from 1 nor all", rows);
	FOR_EACH_IN_ARRAY (const struct setting_flag, flag, options->own) {
		if (!g_str_equal(flag->name, "where"))
			continue;
		if (filter_add(run->filter, flag->value, ret_error) < 0)
			return "where";
		g_ptr_array_add(run->request.where, (void *)flag->value);
	}

	/* What a program reads is not cut short unless it asks. */
	run->top = rows ? (size_t)top : DEFAULT_TOP;
	run->request.most = run->format == FORMAT_JSON || run->only_images ? (size_t)top : run->top;
	return NULL;
}

static bool is_input(const struct setting_flag *source)
{
	return g_str_equal(source->name, "input");
}

static void list_sources(const struct options *options, struct run *run)
{
	FOR_EACH_IN_ARRAY (const struct setting_flag, flag, options->own)
		if (is_input(flag) || g_str_equal(flag->name, "directory"))
			g_array_append_vals(run->sources, flag, 1);
	for (size_t i = 0; i < options->operand_count; i++)
		g_array_append_vals(run->sources,
				    &(struct setting_flag){ "input", options->operands[i] }, 1);
	run->request.is_live = run->sources->len == 0 || options_value(options, "directory");
}

static bool is_same_file(const char *left, const char *right)
{
	struct stat a, b;

	return stat(left, &a) == 0 && stat(right, &b) == 0 && S_ISREG(a.st_mode) &&
	       same_inode(&a, &b);
}

/* What is wrong with the command line as a whole; NULL if nothing is. */
static const char *misuse(const struct run *run)
{
	if (run->period.since_usec > run->period.until_usec)
		return "--since is later than --until";
	if (run->only_images && (run->html || run->request.by))
		return "--missing-images prints only its list, so it takes no --html or --by";
	if (run->request.by && !*run->request.by)
		return "--by needs the name of an attribute or a label";
	if (run->html && !*run->html)
		return "--html needs the name of a file";
	if (run->html && run->prints && g_str_equal(run->html, "-"))
		return "--html - and --format cannot both have standard output";
	FOR_EACH_IN_ARRAY (const struct setting_flag, source, run->sources) {
		if (run->html && is_same_file(run->html, source->value))
			return "--html would overwrite a file that is to be read";
		if (is_input(source) && g_str_equal(source->value, "-") && isatty(STDIN_FILENO))
			return "standard input is a terminal; pipe JSON Lines in";
	}
	return NULL;
}

/* Goes on after a failure, and returns whether there was none. */
static bool read_sources(struct fleet *fleet, const GArray *sources)
{
	bool all_read = sources->len > 0 || source_read_journals(fleet, NULL) == 0;

	FOR_EACH_IN_ARRAY (const struct setting_flag, source, sources) {
		const uint64_t unreadable = fleet->entries.unreadable;

		if ((is_input(source) ? source_read_jsonl
				      : source_read_journals)(fleet, source->value) == 0)
			continue;
		all_read = false;
		fleet->entries.unreadable = MAX(fleet->entries.unreadable, unreadable + 1);
	}
	return all_read;
}

static bool write_through(const char *path, const char *html)
{
	FILE *stream = fopen(path, "we");
	const bool written = stream && fputs(html, stream) >= 0;

	if (stream && fclose(stream) == 0 && written)
		return true;
	log_line("cannot write %s: %s", path, g_strerror(errno));
	return false;
}

static bool write_page(const char *path, const char *html)
{
	g_autoptr(GError) error = NULL;
	struct stat status;

	if (g_str_equal(path, "-")) {
		fputs(html, stdout);
		return true;
	}

	/* GLib would put a file in the place of a link, even of /dev/stdout. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return write_through(path, html);

	/* By a rename, so that a web server never sees half a page. */
	if (g_file_set_contents(path, html, -1, &error))
		return true;
	log_line("cannot write %s: %s", path, error->message);
	return false;
}

/* main() notices if standard output failed. */
static void list_images(const struct fleet *fleet, const struct run *run)
{
	g_autoptr(json_object) report = json_object_new_object();

	builds_describe_missing(fleet, run->request.most, report);
	if (run->format == FORMAT_JSON)
		jsonl_write(stdout, tree_get(report, "missing_images"));
	else
		terminal_print_missing_images(stdout, report);
}

static bool publish(struct fleet *fleet, const struct run *run)
{
	g_autoptr(json_object) lines = json_object_new_array();
	json_object *report = report_build(fleet, &run->request);

	json_object_array_add(lines, report);
	if (run->prints && run->format == FORMAT_JSON)
		jsonl_write(stdout, lines);
	else if (run->prints)
		terminal_print_report(stdout, report, run->top, run->request.by != NULL);
	if (!run->html)
		return true;

	g_autofree char *html = page_render(report, run->top);

	return write_page(run->html, html);
}

static enum exit_status report(const struct options *options, const struct run *run)
{
	AUTO(fleet) fleet = fleet_new(run->period);
	g_autofree char *error = NULL;
	bool all_read = read_sources(fleet, run->sources);

	/* "Nothing was judged" would be a guess, and would replace the last good page. */
	if (!all_read && fleet->entries.read == 0)
		return EXIT_TROUBLE;

	fleet_finish(fleet);
	if (run->request.by && !fleet_has_attribute(fleet, run->request.by, &error))
		return options_complain(options, "--by: %s", error);
	if (filter_apply(run->filter, fleet, &error) < 0)
		return options_complain(options, "--where: %s", error);
	if (run->only_images)
		list_images(fleet, run);
	else
		all_read &= publish(fleet, run);
	return all_read ? EXIT_CLEAN : EXIT_TROUBLE;
}

static enum exit_status run_report(const struct options *options)
{
	g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct setting_flag));
	g_autoptr(GPtrArray) conditions = g_ptr_array_new();
	g_autoptr(GHashTable) filter = filter_new();
	g_autofree char *error = NULL;
	struct run run = {
		.period = { 0, UINT64_MAX },
		.request = { .by = options_value(options, "by"),
			     .where = conditions,
			     .now_usec = (uint64_t)g_get_real_time() },
		.filter = filter,
		.sources = sources,
		.html = options_value(options, "html"),
		.format = FORMAT_TEXT,
		.prints = !options_value(options, "html") || options_value(options, "format"),
		.only_images = options_value(options, "missing-images") != NULL,
	};

	if (options_choice(options, "format", check_formats, &run.format) < 0)
		return EXIT_TROUBLE;

	const char *wrong = parse_values(options, &run, &error);

	if (wrong)
		return options_complain(options, "--%s: %s", wrong, error);
	list_sources(options, &run);

	const char *complaint = misuse(&run);

	return complaint ? options_complain(options, "%s", complaint) : report(options, &run);
}

const struct verb report_verb = {
	.operands = "[FILE]...",
	.about = "Sums up the findings of a fleet. It names what the failing recordings have in\n"
		 "common, and whose stacks or names have got worse, and since when. It reads this\n"
		 "machine's journal unless it is given something else. Each FILE is an --input.\n"
		 "The exit status is 2 if anything could not be read.",
	.options = own_options,
	.run = run_report,
};
