#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/each.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "cli/options.h"
#include "spool/ledger.h"

/* `path` has no slash at the end, so "/" is given as "". */
static int queue_again(struct ledger *ledger, const char *path, bool only_incomplete,
		       uint64_t *total)
{
	uint64_t count = 0;

	if (ledger_recheck(ledger, path, only_incomplete, &count) < 0) {
		log_line("cannot write the ledger %s: %s", ledger_path(ledger),
			 ledger_fault(ledger));
		return -EIO;
	}
	*total += count;
	if (count > 0 || *path == '\0')
		return 0;
	if (only_incomplete && file_exists(path))
		return 0;
	log_line("%s: the daemon has judged no recording there", path);
	return -ENOENT;
}

static void tell_queued(const struct ledger *ledger, uint64_t total)
{
	printf("%s %s queued.\n", number_format(total).text,
	       total == 1 ? "recording is" : "recordings are");
	if (total > 0 && !ledger_has_daemon(ledger))
		log_line("the daemon is not running; it will judge them when it starts");
}

static enum exit_status recheck_paths(struct ledger *ledger, const struct options *options)
{
	const bool only_incomplete = options_value(options, "incomplete") != NULL;
	enum exit_status status = EXIT_CLEAN;
	uint64_t total = 0;

	for (size_t i = 0; i < MAX(options->operand_count, 1); i++) {
		g_autofree char *path = g_canonicalize_filename(
			options->operand_count > 0 ? options->operands[i] : "/", NULL);

		if (queue_again(ledger, strcmp(path, "/") == 0 ? "" : path, only_incomplete,
				&total) < 0)
			status = EXIT_TROUBLE;
	}
	tell_queued(ledger, total);
	return status;
}

static enum exit_status complain_of_ledger(const struct ledger *ledger)
{
	return verb_fail("cannot use the ledger %s: %s", ledger_path(ledger), ledger_fault(ledger));
}

static enum exit_status recheck_images(struct ledger *ledger, const struct options *options)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	uint64_t count = 0;

	FOR_EACH_IN_ARRAY (const struct setting_flag, flag, options->own) {
		const char *id = flag->value;

		if (!*id || id[strspn(id, "0123456789abcdefABCDEF")])
			return options_complain(options, "'%s' is not a hexadecimal build-id", id);
		g_ptr_array_add(ids, g_ascii_strdown(id, -1));
	}
	g_ptr_array_add(ids, NULL);
	if (ledger_recheck_images(ledger, (char **)ids->pdata, &count) < 0)
		return complain_of_ledger(ledger);

	tell_queued(ledger, count);
	return EXIT_CLEAN;
}

/* The lines are those of `perfvet report --missing-images`. */
static void print_missing_image(const char *build_id, uint64_t recordings, const char *path)
{
	g_autofree char *shown_path = escape_text(path);

	if (*build_id && !build_id[strspn(build_id, "0123456789abcdef")])
		printf("%s\t%" PRIu64 "\t%s\n", build_id, recordings, shown_path);
}

static enum exit_status run_recheck(const struct options *options)
{
	AUTO(ledger) ledger = NULL;
	g_autofree char *error = NULL;

	const int selections = (options_value(options, "missing-images") != NULL) +
			       (options_value(options, "build-id") != NULL) +
			       (options_value(options, "incomplete") || options->operand_count > 0);
	if (selections > 1)
		return options_complain(options, "--missing-images and --build-id each go alone, "
						 "with no PATH and no --incomplete");
	if (ledger_visit(options->settings->state_dir, &ledger, &error) < 0)
		return verb_fail("%s", error);
	if (options_value(options, "missing-images"))
		return ledger_list_missing_images(ledger, print_missing_image) < 0
			       ? complain_of_ledger(ledger)
			       : EXIT_CLEAN;
	if (options_value(options, "build-id"))
		return recheck_images(ledger, options);
	return recheck_paths(ledger, options);
}

const struct verb recheck_verb = {
	.operands = "[PATH]...",
	.about = "Has the daemon judge recordings again, such as when their binaries have come.\n"
		 "Each PATH is a recording or a folder in a spool; the default is all of them.",
	.groups = OPTIONS_CONFIG | OPTIONS_STATE,
	.options =
		(const struct option_spec[]){
			{ "incomplete", NULL, "only those that failed or had a check skipped", 0 },
			{ "build-id", "ID", "only those that lack this binary; repeatable", 0 },
			{ "missing-images", NULL,
			  "queue nothing, but list the binaries that are lacking", 0 },
			{ 0 },
		},
	.run = run_recheck,
};
