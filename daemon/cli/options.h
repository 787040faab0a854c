/* Parses a verb's command line, prints its --help, and loads the settings that it asks for. */
#ifndef PERFVET_CLI_OPTIONS_H
#define PERFVET_CLI_OPTIONS_H

#include "cli/verbs.h"
#include "config/settings.h"

/* Options that several verbs share. They all end up in the settings. */
enum option_group {
	OPTIONS_CONFIG = 1 << 0, /* --config, --plugin */
	OPTIONS_POLICY = 1 << 1, /* --symfs, --enable, --for, --jobs, the limits and so on */
	OPTIONS_STATE = 1 << 2, /* --spool, --state-dir */
	OPTIONS_DAEMON = 1 << 3, /* --sink, --metrics-file, --settle, --rescan */
	OPTIONS_INSPECT = 1 << 4, /* those of OPTIONS_POLICY that need no recording */
};

/* A list ends with a NULL name. */
struct option_spec {
	const char *name; /* without the dashes */
	const char *argument; /* what --help calls its value; NULL if it takes none */
	const char *help;
	char letter; /* the short form, or 0 */
};

struct options;

struct verb {
	const char *operands; /* for --help, such as "PATH..."; NULL if the verb takes none */
	const char *about; /* for --help; wrapped, and with no newline at the end */
	unsigned groups; /* enum option_group bits */
	const struct option_spec *options; /* the verb's own, or NULL */
	bool reloads; /* so it calls options_load_settings() itself */
	enum exit_status (*run)(const struct options *options);
};

/* Strings point into argv. */
struct options {
	const char *verb;
	char **operands;
	size_t operand_count;
	GArray *own; /* struct setting_flag, in the order given */
	GArray *shared;
	const struct settings *settings; /* NULL if the verb has no groups, or loads them itself */
};

/* Runs it, unless the command line gets the help or a complaint. argv[0] is its name. */
enum exit_status verb_run(const struct verb *verb, int argc, char **argv);

/* The last value of one of the verb's own options; "" if it takes none; NULL if not given. */
const char *options_value(const struct options *options, const char *name);

/* Leaves `choice` alone if the option was not given. Complains of a value that is no choice. */
int options_choice(const struct options *options, const char *name, const struct name *choices,
		   int *choice);

/* Logs why the verb cannot do its job. Returns EXIT_TROUBLE. */
enum exit_status verb_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints a complaint about the command line, and where to find help. Returns EXIT_TROUBLE. */
enum exit_status options_complain(const struct options *options, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/*
 * Reads the YAML, asks each plug-in for its checks, and applies the flags. Call it again to reload;
 * it is safe inside an event handler, and leaves running workers alone.
 */
int options_load_settings(const struct options *options, struct settings **ret, char **ret_error);

#endif
