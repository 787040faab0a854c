#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "cli/options.h"
#include "spool/ledger.h"

static const struct verb_syntax syntax = {
	.operands = "[PATH]...",
	.about = "Has the daemon judge recordings again, for example once their binaries have "
		 "come.\n"
		 "Each PATH is a recording or a folder in a spool; the default is all of them.",
	.groups = OPTIONS_CONFIG | OPTIONS_STATE,
	.options =
		(const struct option_spec[]){
			{ "incomplete", NULL, "only those that failed or had a check skipped", 0 },
			{ 0 },
		},
};

/* `path` has no slash at the end, so the root is empty. */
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
	if (only_incomplete && access(path, F_OK) == 0)
		return 0;
	log_line("%s: the daemon has judged no recording there", path);
	return -ENOENT;
}

static enum exit_status recheck(struct ledger *ledger, const struct options *options)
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
	printf("%s %s queued.\n", number_format(total).text,
	       total == 1 ? "recording is" : "recordings are");
	if (total > 0 && !ledger_has_daemon(ledger))
		log_line("the daemon is not running; it will judge them when it starts");
	return status;
}

enum exit_status verb_recheck(int argc, char **argv)
{
	enum exit_status status = EXIT_TROUBLE;
	AUTO(options) options = options_parse(&syntax, argc, argv, &status);
	AUTO(settings) settings = NULL;
	AUTO(ledger) ledger = NULL;
	g_autofree char *error = NULL;

	if (!options)
		return status;
	if (options_load_settings(options, &settings, &error) < 0 ||
	    ledger_visit(settings->state_dir, &ledger, &error) < 0) {
		log_line("%s", error);
		return EXIT_TROUBLE;
	}
	return recheck(ledger, options);
}
