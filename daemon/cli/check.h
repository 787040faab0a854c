/* The verb `check`, for other verbs that end with it. */
#ifndef PERFVET_CLI_CHECK_H
#define PERFVET_CLI_CHECK_H

#include "cli/options.h"
#include "verdict/status.h"
#include "verdict/verdict.h"

enum check_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_PASSING,
};

extern const struct name check_formats[]; /* those that --format takes */

struct check_manner {
	enum check_format format;
	int fail_on;
	char path_end;
	bool verbose;
};

/* For a verb's own options; check_read_manner() reads them. */
#define CHECK_FORMAT_OPTION                                                     \
	{                                                                       \
		"format", "FORMAT", "text (default), or json for JSON Lines", 0 \
	}
#define CHECK_FAIL_ON_OPTION                                                              \
	{                                                                                 \
		"fail-on", "SEVERITY",                                                    \
			"exit with 1 from error, warning (default) or note;\nor never", 0 \
	}

/* Complains of a value that is no choice. */
int check_read_manner(const struct options *options, struct check_manner *ret);

/* What the verdicts so far come to. */
struct check_totals {
	size_t statuses[STATUS_COUNT];
	enum exit_status status;
};

/* Counts the verdict, and prints it as text or JSON. One that failed has no text. */
int check_deliver(struct check_totals *totals, const struct check_manner *manner,
		  const struct verdict *verdict);

/* Prints nothing for one input. */
void check_print_totals(const struct check_totals *totals, const char *things);

enum exit_status check_paths(const struct settings *settings, struct check_manner manner,
			     char *const *paths, size_t count);

#endif
