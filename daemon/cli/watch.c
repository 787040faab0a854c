#include "base/log.h"
#include "cli/options.h"
#include "spool/service.h"

static const struct verb_syntax syntax = {
	.about = "Watches spool directories, and gives every recording that arrives a verdict in\n"
		 "the journal. It stays in the foreground. SIGHUP reloads the configuration.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY | OPTIONS_STATE | OPTIONS_DAEMON,
};

static int load(const void *options, struct settings **ret, char **ret_error)
{
	return options_load_settings(options, ret, ret_error);
}

enum exit_status verb_watch(int argc, char **argv)
{
	enum exit_status status = EXIT_TROUBLE;
	AUTO(options) options = options_parse(&syntax, argc, argv, &status);
	g_autofree char *error = NULL;

	if (!options)
		return status;
	if (service_run(load, options, &error) < 0) {
		log_line("%s", error);
		return EXIT_TROUBLE;
	}
	return EXIT_CLEAN;
}
