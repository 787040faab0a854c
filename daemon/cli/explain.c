#include "cli/options.h"
#include "output/reference.h"

static enum exit_status run_explain(const struct options *options)
{
	if (options->operand_count != 1)
		return options_complain(options, "name one check; `perfvet list` shows them");

	const struct settings *settings = options->settings;
	const struct registry_entry *entry =
		registry_find(settings->registry, options->operands[0]);

	if (!entry) {
		g_autofree char *error = registry_unknown(settings->registry, options->operands[0]);

		return verb_fail("%s", error);
	}
	reference_explain(stdout, settings->policy, entry);
	return EXIT_CLEAN;
}

const struct verb explain_verb = {
	.operands = "CHECK",
	.about = "Says what a check finds, what to do about it, and which options it has.",
	.groups = OPTIONS_CONFIG,
	.run = run_explain,
};
