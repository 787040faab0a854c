#include <stdio.h>

#include "base/log.h"
#include "base/shell_word.h"
#include "cli/batch.h"
#include "cli/options.h"
#include "output/text.h"
#include "verdict/entry.h"

static const struct option_spec own_options[] = {
	{ "event", "NAME", "the event to show (the one with the most samples)", 'e' },
	{ 0 },
};

struct stacks_run {
	struct fold_request request;
	enum exit_status status;
};

/* The worker has escaped the names, but it is not trusted with a terminal. */
static int copy_to_stdout(int fd)
{
	unsigned char bytes[1 << 16];
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, bytes, sizeof(bytes), at)) > 0; at += size) {
		for (ssize_t i = 0; i < size; i++)
			bytes[i] = bytes[i] < ' ' && bytes[i] != '\n' ? '?' : bytes[i];
		if (fwrite(bytes, (size_t)size, 1, stdout) != 1)
			return -errno;
	}
	return size < 0 || fflush(stdout) != 0 ? -errno : 0;
}

static void tell_event(const char *path, json_object *summary)
{
	json_object *events = entry_member(summary, "events", json_type_array);

	if (events && json_object_array_length(events) > 1 &&
	    entry_count(json_object_array_get_idx(events, 1), "samples"))
		log_line("%s: these are the stacks of %s; --event chooses another", path,
			 entry_text(json_object_array_get_idx(events, 0), "name"));
}

/* The marks show what these find, and some of it is only what perf would get wrong. */
static bool is_shown_in_stacks(json_object *finding)
{
	static const char *const checks[] = { "callchain-broken", "stack-truncated",
					      "unnamed-samples", "several-events", NULL };

	return g_strv_contains(checks, entry_text(finding, "check") ?: "");
}

static void tell_verdict(const char *path, const struct verdict *verdict)
{
	g_autofree char *word = shell_path(path);

	FOR_EACH_ELEMENT (entry, verdict->entries) {
		const char *severity = entry_text(entry, "severity");
		g_autofree char *headline = text_headline(entry);

		if (g_strcmp0(severity, "error") == 0 ||
		    (g_strcmp0(severity, "warning") == 0 && !is_shown_in_stacks(entry)))
			log_line("%s", headline);
	}
	if (!verdict->complete)
		log_line(
			"%s: some of it could not be verified; `perfvet check %s` says what is missing",
			path, word);
}

static int take(void *context, const struct batch_outcome *outcome)
{
	struct stacks_run *run = context;
	const struct verdict *verdict = outcome->verdict;
	const char *path = outcome->input_path->path;

	if (outcome->error) {
		log_line("%s: %s", path, outcome->error);
		return 0;
	}

	if (!run->request.event)
		tell_event(path, summary_of(verdict->entries));
	tell_verdict(path, verdict);
	if (lseek(run->request.fd, 0, SEEK_END) == 0) {
		log_line("%s: no sample is left once idle ones, and those that --workload and "
			 "--target do not name, are left out",
			 path);
		return 0;
	}
	run->status = verdict->worst >= PV_ERROR ? EXIT_FINDINGS : EXIT_CLEAN;
	return copy_to_stdout(run->request.fd);
}

static enum exit_status print_stacks(const struct settings *settings, char *path, const char *event)
{
	g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct input_path));
	FILE *file = tmpfile();

	if (!file)
		return verb_fail("cannot make a temporary file: %s", g_strerror(errno));

	struct stacks_run run = { { event, fileno(file) }, EXIT_TROUBLE };

	g_array_append_vals(paths, &(struct input_path){ .path = path, .trust = INPUT_NAMED }, 1);
	const int r = batch_run(settings, paths, &run.request, take, &run);

	fclose(file);
	return r < 0 ? EXIT_TROUBLE : run.status;
}

static enum exit_status run_stacks(const struct options *options)
{
	if (options->operand_count != 1)
		return options_complain(options, "name one recording, or - for standard input");
	if (g_str_equal(options->operands[0], "-") && isatty(STDIN_FILENO))
		return options_complain(options,
					"standard input is a terminal; pipe a recording in");
	return print_stacks(options->settings, options->operands[0],
			    options_value(options, "event"));
}

const struct verb stacks_verb = {
	.operands = "RECORDING",
	.about =
		"Unwinds the call stacks of RECORDING (a file, a directory recording, or - for\n"
		"standard input), and prints them folded, as flame-graph tools read them. Lost\n"
		"callers are marked. The exit status is 1 if the recording has an error, and 2 if\n"
		"there is nothing to print.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY,
	.options = own_options,
	.run = run_stacks,
};
