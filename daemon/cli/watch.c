#include "cli/options.h"
#include "spool/service.h"

static int load(const void *options, struct settings **ret, char **ret_error)
{
	return options_load_settings(options, ret, ret_error);
}

static enum exit_status run_watch(const struct options *options)
{
	g_autofree char *error = NULL;

	if (service_run(load, options, &error) < 0)
		return verb_fail("%s", error);
	return EXIT_CLEAN;
}

const struct verb watch_verb = {
	.about = "Watches spool directories, and gives every recording that arrives a verdict in\n"
		 "the journal. It stays in the foreground. SIGHUP reloads the configuration.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY | OPTIONS_STATE | OPTIONS_DAEMON,
	.reloads = true,
	.run = run_watch,
};
