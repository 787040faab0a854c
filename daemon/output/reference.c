#include "output/reference.h"

#include <string.h>

#include "base/escape.h"
#include "base/json_file.h"
#include "base/wrap.h"
#include "config/names.h"
#include "output/jsonl.h"
#include "verdict/encode.h"

#define TERMINAL_COLUMNS 80
#define PAGE_COLUMNS 100

static void put_wrapped(FILE *stream, const char *text, int indent, size_t columns)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autoptr(GString) page = g_string_new(NULL);

	for (size_t i = 0; lines[i]; i++) {
		g_string_append_printf(page, "%*s", *lines[i] ? indent : 0, "");
		wrap_line(page, lines[i], (size_t)indent, columns);
	}
	fputs(page->str, stream);
}

/* The consumers that turn the check on; empty if it always runs. Free it. */
static char *consumers_of(const struct pv_check *check, const char *separator)
{
	GString *list = g_string_new(NULL);

	for (const struct name *consumer = consumer_names; consumer->name; consumer++)
		if (check->consumers & (uint32_t)consumer->value)
			g_string_append_printf(list, "%s%s", list->len ? separator : "",
					       consumer->name);
	return g_string_free(list, false);
}

void reference_list(FILE *stream, const struct policy *policy)
{
	size_t width = 0;

	FOR_EACH_CHECK (setting, policy)
		width = MAX(width, strlen(setting->check->id));

	FOR_EACH_CHECK (setting, policy) {
		g_autofree char *consumers = consumers_of(setting->check, "|");
		g_autofree char *about = g_strconcat(
			setting->check->summary, *consumers ? " (--for " : "", consumers,
			*consumers ? ")" : "", setting->plugin ? " (plug-in)" : "", NULL);
		g_autoptr(GString) row = g_string_new(NULL);

		g_string_printf(row, "%-*s  %-8s  ", (int)width, setting->check->id,
				setting->enabled ? check_policy_severity(setting) : "disabled");
		wrap_line(row, about, row->len, wrap_columns(stream));
		fputs(row->str, stream);
	}
}

static void encode_options(json_object *array, const struct check_policy *policy)
{
	FOR_EACH_OPTION (option, policy->check) {
		json_object *object = encode_append_object(array);

		encode_text(object, "name", option->name);
		encode_text(object, "type", name_of(option_type_names, (int)option->type));
		encode_text(object, "value", check_policy_option(policy, option));
		encode_text(object, "default", option->default_value);
		encode_text(object, "help", option->help);
	}
}

static void encode_check(json_object *object, const struct check_policy *policy)
{
	const struct pv_check *check = policy->check;

	encode_text(object, "check", check->id);
	encode_flag(object, "enabled", policy->enabled);
	encode_text(object, "severity", check_policy_severity(policy));
	encode_text(object, "summary", check->summary);
	encode_text(object, "explanation", check->explanation);
	encode_text(object, "remedy", check->remedy);
	encode_text(object, "message_id", check->message_id);
	encode_text(object, "plugin", policy->plugin);

	json_object *consumers = encode_array(object, "for");

	for (const struct name *consumer = consumer_names; consumer->name; consumer++)
		if (check->consumers & (uint32_t)consumer->value)
			encode_append_text(consumers, consumer->name);
	encode_options(encode_array(object, "options"), policy);
}

void reference_list_json(FILE *stream, const struct policy *policy)
{
	g_autoptr(json_object) checks = json_object_new_array();

	FOR_EACH_CHECK (setting, policy)
		encode_check(encode_append_object(checks), setting);
	jsonl_write(stream, checks);
}

static void explain_options(FILE *stream, const struct pv_check *check,
			    const struct check_policy *policy)
{
	if (check->options && check->options->name)
		fprintf(stream, "\nOptions (in the YAML, under checks: and %s:)\n", check->id);

	FOR_EACH_OPTION (option, check) {
		g_autofree char *value = escape_text(check_policy_option(policy, option));
		g_autofree char *standard = escape_text(option->default_value);

		fprintf(stream, "  %s: %s  (%s", option->name, value,
			name_of(option_type_names, (int)option->type));
		if (!g_str_equal(value, standard))
			fprintf(stream, "; the default is %s", standard);
		fputs(")\n", stream);
		put_wrapped(stream, option->help, 6, TERMINAL_COLUMNS);
	}
}

void reference_explain(FILE *stream, const struct policy *policy,
		       const struct registry_entry *entry)
{
	const struct pv_check *check = entry->check;
	const struct check_policy *setting = policy_check(policy, check->id);
	g_autofree char *consumers = consumers_of(check, "|");

	fprintf(stream, "%s: %s\n\n", check->id, check->summary);
	put_wrapped(stream, check->explanation, 0, TERMINAL_COLUMNS);
	fputs("\nRemedy\n", stream);
	put_wrapped(stream, check->remedy, 2, TERMINAL_COLUMNS);
	explain_options(stream, check, setting);

	fprintf(stream, "\nSeverity:  %s%s%s\n", check_policy_severity(setting),
		setting->severity ? ", as configured" : "", setting->enabled ? "" : " (disabled)");
	if (*consumers)
		fprintf(stream, "Runs with: --for %s\n", consumers);
	if (entry->plugin) {
		g_autofree char *path = escape_text(entry->plugin);

		fprintf(stream, "Plug-in:   %s\n", path);
	}
	fprintf(stream, "Journal:   journalctl PERFVET_CHECK=%s\n", check->id);
}

static void put_cell(FILE *stream, const char *text)
{
	g_autoptr(GString) cell = g_string_new(text);

	g_string_replace(cell, "|", "\\|", 0);
	fprintf(stream, " %s |", cell->str);
}

static void put_section(FILE *stream, const struct pv_check *check)
{
	g_autofree char *remedy = g_strconcat("**Remedy.** ", check->remedy, NULL);

	fprintf(stream, "\n## %s\n\n", check->id);
	put_wrapped(stream, check->explanation, 0, PAGE_COLUMNS);
	fputc('\n', stream);
	put_wrapped(stream, remedy, 0, PAGE_COLUMNS);
	if (check->options && check->options->name)
		fputs("\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n", stream);

	FOR_EACH_OPTION (option, check) {
		fprintf(stream, "| `%s` | %s |", option->name,
			name_of(option_type_names, (int)option->type));
		put_cell(stream, option->default_value);
		put_cell(stream, option->help);
		fputc('\n', stream);
	}
}

void reference_markdown(FILE *stream, const struct registry *registry)
{
	fputs("# Checks\n\n"
	      "<!-- `make docs/checks.md` writes this page from the descriptors in checks/. -->\n\n"
	      "`perfvet list` and `perfvet explain CHECK` print the same texts. "
	      "The severity is that of a\ntypical finding; a check gives a note where what it "
	      "sees is normal or under its threshold.\nEach option says where its default comes "
	      "from; where it names no source, the default is perfvet's\nown choice. "
	      "[Configuration](configuration.md#checks) shows how to set "
	      "severities and options.\n\n"
	      "| Check | Severity | Finds | Only with `--for` |\n|---|---|---|---|\n",
	      stream);
	for (size_t i = 0; i < registry_count(registry); i++) {
		const struct pv_check *check = registry_at(registry, i)->check;
		g_autofree char *consumers = consumers_of(check, ", ");

		fprintf(stream, "| [%s](#%s) | %s |", check->id, check->id,
			name_of(severity_names, (int)check->severity));
		put_cell(stream, check->summary);
		put_cell(stream, consumers);
		fputc('\n', stream);
	}
	for (size_t i = 0; i < registry_count(registry); i++)
		put_section(stream, registry_at(registry, i)->check);
}
