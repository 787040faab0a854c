#include <errno.h>

#include "base/each.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/options.h"
#include "config/dump.h"

static const struct option_spec own_options[] = {
	{ "verify", NULL, "only say whether the configuration is valid", 0 },
	{ 0 },
};

static void warn_if_missing(const char *path, GHashTable *seen)
{
	if (!path || !g_hash_table_add(seen, (void *)path) || file_exists(path))
		return;
	if (errno == ENOENT || errno == ENOTDIR)
		log_line("warning: %s does not exist, so no image will be found there", path);
	else
		log_line("warning: cannot tell whether %s exists: %s", path, g_strerror(errno));
}

/* What is valid, but probably not what the operator wants. */
static void warn_about(const struct policy *policy, GHashTable *seen)
{
	FOR_EACH_POINTER (const char, path, policy->binaries)
		warn_if_missing(path, seen);
	FOR_EACH_POINTER (const char, path, policy->symfs)
		warn_if_missing(path, seen);
	FOR_EACH_POINTER (const char, path, policy->buildid_dirs)
		warn_if_missing(path, seen);
	warn_if_missing(policy->vmlinux, seen);

	FOR_EACH_POINTER (const struct suppression, suppression, policy->suppressions)
		if (suppression_expired(suppression, (uint64_t)g_get_real_time()) &&
		    g_hash_table_add(seen, suppression->reason))
			log_line("warning: the suppression '%s' ended on %s", suppression->reason,
				 suppression->until);
}

static enum exit_status run_config(const struct options *options)
{
	const struct settings *settings = options->settings;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	warn_about(settings->policy, seen);
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		warn_about(spool->policy, seen);

	if (!options_value(options, "verify"))
		settings_dump(stdout, settings);
	else if (settings->file)
		log_line("%s is valid", settings->file);
	else
		log_line("there is no " SETTINGS_DEFAULT_FILE ", so the defaults apply");
	return EXIT_CLEAN;
}

const struct verb config_verb = {
	.about = "Prints the settings in force as YAML: the defaults, the file, then the options.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY | OPTIONS_STATE | OPTIONS_DAEMON,
	.options = own_options,
	.run = run_config,
};
