#include "config/dump.h"

#include "base/duration.h"
#include "base/each.h"
#include "config/labels.h"
#include "config/value.h"

/* YAML forbids raw control characters, and takes some others for line ends. */
static void put_quoted(FILE *stream, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	fputc('"', stream);
	for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
		const gunichar character = g_utf8_get_char(next);

		if (character == '"' || character == '\\')
			fprintf(stream, "\\%c", *next);
		else if (character == ' ' ||
			 (g_unichar_isgraph(character) && !g_unichar_isspace(character)))
			fwrite(next, 1, (size_t)(g_utf8_next_char(next) - next), stream);
		else
			fprintf(stream, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
	}
	fputc('"', stream);
}

static void put_word(FILE *stream, int indent, const char *key, const char *word)
{
	fprintf(stream, "%*s%s: %s\n", indent, "", key, word);
}

static void put_text(FILE *stream, int indent, const char *key, const char *text)
{
	if (!text)
		return;

	fprintf(stream, "%*s%s: ", indent, "", key);
	put_quoted(stream, text);
	fputc('\n', stream);
}

static void put_list(FILE *stream, int indent, const char *key, const GPtrArray *strings)
{
	fprintf(stream, "%*s%s: [", indent, "", key);
	for (size_t i = 0; i < strings->len; i++) {
		fputs(i ? ", " : "", stream);
		put_quoted(stream, strings->pdata[i]);
	}
	fputs("]\n", stream);
}

static void put_labels(FILE *stream, int indent, GHashTable *labels)
{
	g_autoptr(GList) names = labels_names(labels);

	if (names)
		fprintf(stream, "%*slabels:\n", indent, "");
	for (const GList *name = names; name; name = name->next)
		put_text(stream, indent + 2, name->data, g_hash_table_lookup(labels, name->data));
}

/* Whether a spool's setting of a check says anything that the top level does not. */
static bool check_differs(const struct check_policy *a, const struct check_policy *b)
{
	FOR_EACH_OPTION (option, a->check)
		if (!g_str_equal(check_policy_option(a, option), check_policy_option(b, option)))
			return true;
	return a->enabled != b->enabled || a->severity != b->severity ||
	       a->note_severity != b->note_severity;
}

static void put_check(FILE *stream, int indent, const struct check_policy *policy)
{
	fprintf(stream, "%*s%s:\n", indent, "", policy->check->id);
	indent += 2;
	put_word(stream, indent, "enabled", policy->enabled ? "true" : "false");
	/* Setting the default would flatten a check whose severity depends on what it finds. */
	put_word(stream, indent, policy->severity ? "severity" : "# severity",
		 check_policy_severity(policy));
	if (policy->note_severity)
		put_word(stream, indent, "note_severity",
			 name_of(severity_names, (int)policy->note_severity));
	FOR_EACH_OPTION (option, policy->check) {
		if (option->type == PV_OPTION_TEXT)
			put_text(stream, indent, option->name, check_policy_option(policy, option));
		else
			put_word(stream, indent, option->name, check_policy_option(policy, option));
	}
}

static void put_checks(FILE *stream, int indent, const struct policy *policy,
		       const struct policy *inherited)
{
	g_autoptr(GPtrArray) required = g_ptr_array_new();
	bool any = false;

	FOR_EACH_CHECK (setting, policy) {
		if (setting->required)
			g_ptr_array_add(required, (void *)setting->check->id);
		if (inherited && !check_differs(setting, &inherited->checks[setting_at]))
			continue;
		if (!any)
			fprintf(stream, "%*schecks:\n", indent, "");
		any = true;
		put_check(stream, indent + 2, setting);
	}
	put_list(stream, indent, "require", required);
}

static void put_suppression(FILE *stream, int indent, const struct suppression *suppression)
{
	fprintf(stream, "%*s- ", indent, "");
	put_text(stream, 0, "reason", suppression->reason);
	indent += 2;
	for (size_t i = 0; i < SUPPRESS_FIELD_COUNT; i++)
		put_text(stream, indent, suppression_keys[i].name, suppression->globs[i]);
	put_labels(stream, indent, suppression->labels);
	put_text(stream, indent, "until", suppression->until);
}

static void put_policy(FILE *stream, int indent, const struct policy *policy,
		       const struct policy *inherited)
{
	const size_t first_own = inherited ? inherited->suppressions->len : 0;

	put_list(stream, indent, "binaries", policy->binaries);
	put_list(stream, indent, "symfs", policy->symfs);
	put_list(stream, indent, "buildid_dirs", policy->buildid_dirs);
	put_text(stream, indent, "vmlinux", policy->vmlinux);
	put_word(stream, indent, "for", name_of(consumer_names, (int)policy->consumer));
	put_list(stream, indent, "targets", policy->targets);
	put_list(stream, indent, "workloads", policy->workloads);
	put_labels(stream, indent, policy->labels);
	put_checks(stream, indent, policy, inherited);
	if (policy->suppressions->len > first_own)
		fprintf(stream, "%*ssuppressions:\n", indent, "");
	for (size_t i = first_own; i < policy->suppressions->len; i++)
		put_suppression(stream, indent + 2, policy->suppressions->pdata[i]);
}

static void put_quantity(FILE *stream, const char *key, char *formatted)
{
	fprintf(stream, "%s: %s\n", key, formatted);
	g_free(formatted);
}

void settings_dump(FILE *stream, const struct settings *settings)
{
	put_list(stream, 0, "plugins", settings->plugins);
	fprintf(stream, "jobs: %u\n", settings->jobs);
	put_quantity(stream, "time_limit", duration_format(settings->limits.time_usec));
	put_quantity(stream, "memory_limit", value_format_size(settings->limits.memory_bytes));
	put_quantity(stream, "scratch_limit", value_format_size(settings->limits.scratch_bytes));
	put_text(stream, 0, "state_dir", settings->state_dir);
	put_word(stream, 0, "sink", name_of(sink_names, (int)settings->sink));
	put_text(stream, 0, "metrics_file", settings->metrics_file);
	put_quantity(stream, "settle_time", duration_format(settings->settle_usec));
	put_quantity(stream, "rescan_interval", duration_format(settings->rescan_usec));
	fprintf(stream, "max_attempts: %u\n", settings->max_attempts);
	fprintf(stream, "journal_rate: %u\n", settings->journal_rate);
	put_policy(stream, 0, settings->policy, NULL);

	fputs("spools:\n", stream);
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools) {
		put_text(stream, 2, "- path", spool->path);
		put_word(stream, 4, "sort", spool->sort ? "true" : "false");
		put_word(stream, 4, "uploads", spool->uploads ? "true" : "false");
		put_text(stream, 4, "label_pattern", spool->label_pattern);
		put_policy(stream, 4, spool->policy, settings->policy);
	}
}
