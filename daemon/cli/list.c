#include "cli/options.h"
#include "output/catalog.h"
#include "output/reference.h"

enum list_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_CATALOG,
};

static const struct name formats[] = {
	{ "text", FORMAT_TEXT },
	{ "json", FORMAT_JSON },
	{ "markdown", FORMAT_MARKDOWN },
	{ "catalog", FORMAT_CATALOG },
	{ NULL, 0 },
};

static const struct option_spec own_options[] = {
	{ "format", "FORMAT", "text (default), json, markdown, or catalog for\njournalctl -x", 0 },
	{ 0 },
};

static enum exit_status run_list(const struct options *options)
{
	const struct settings *settings = options->settings;
	int format = FORMAT_TEXT;

	if (options_choice(options, "format", formats, &format) < 0)
		return EXIT_TROUBLE;

	switch ((enum list_format)format) {
	case FORMAT_TEXT:
		reference_list(stdout, settings->policy);
		break;
	case FORMAT_JSON:
		reference_list_json(stdout, settings->policy);
		break;
	case FORMAT_MARKDOWN:
		reference_markdown(stdout, settings->registry);
		break;
	case FORMAT_CATALOG:
		catalog_write(stdout, settings->registry);
		break;
	}
	return EXIT_CLEAN;
}

const struct verb list_verb = {
	.about = "Lists the checks, with their severities as configured.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY,
	.options = own_options,
	.run = run_list,
};
