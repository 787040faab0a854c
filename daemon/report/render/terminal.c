#include "report/render/render.h"

#include <inttypes.h>
#include <string.h>

#include "base/wrap.h"
#include "output/text.h"
#include "report/render/outline.h"

static const char *bold(struct draft *draft, const char *text)
{
	return draft->colour ? wording_printf(draft, "\033[1m%s\033[0m", text) : text;
}

static void print_section(struct draft *draft, G_GNUC_UNUSED const char *id, const char *heading)
{
	g_string_append_printf(draft->text, "\n%s\n", bold(draft, heading));
	draft->block_end = "";
}

/* The text is folded under its own start. NULL prints nothing. */
static void print_hanging(struct draft *draft, const char *prefix, const char *text)
{
	if (!text)
		return;
	g_string_append(draft->text, prefix);
	wrap_line(draft->text, text, strlen(prefix), draft->columns);
}

static void print_paragraph(struct draft *draft, const char *text)
{
	print_hanging(draft, "  ", text);
}

static void print_item(struct draft *draft, const char *name, G_GNUC_UNUSED const char *tone,
		       const char *text)
{
	g_string_append(draft->text, draft->block_end);
	print_paragraph(draft, wording_printf(draft, "%s: %s", bold(draft, name), text));
	draft->block_end = "\n";
}

static void print_detail(struct draft *draft, struct detail detail)
{
	if (detail.name)
		detail.text =
			wording_printf(draft, "%s: %s", bold(draft, detail.name), detail.text);
	print_hanging(draft, wording_printf(draft, "    %-9s", detail.label), detail.text);
}

static void print_row(struct draft *draft, uint64_t recordings, const char *text)
{
	print_hanging(draft, wording_printf(draft, "  %9s  ", number_format(recordings).text),
		      text);
}

static void print_statuses(struct draft *draft)
{
	print_section(draft, NULL, "Status");
	for (const struct name *status = status_names; status->name; status++) {
		const uint64_t count = tree_status(draft->report, status->value);

		g_string_append_printf(
			draft->text, "  %-10s%9s%8s\n", status->name, number_format(count).text,
			wording_percent(draft, count, entry_count(draft->report, "recordings")));
	}
}

static int column_width(const char *heading)
{
	return (int)MAX(strlen(heading), strlen("999,999"));
}

/* The value comes last, since it can be of any width. */
static void print_group(struct draft *draft, json_object *group)
{
	const char *worst = NULL;
	struct rate most = { 0 };

	json_object_object_foreach (tree_get(group, "checks"), check, cell) {
		if (tree_rate(cell).failed > most.failed) {
			most = tree_rate(cell);
			worst = check;
		}
	}
	g_string_append_printf(draft->text, "  %10s",
			       number_format(entry_count(group, "recordings")).text);
	for (const struct name *status = status_names; status->name; status++)
		g_string_append_printf(draft->text, " %*s", column_width(status->name),
				       number_format(tree_status(group, status->value)).text);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (tree_quality(draft->report, share))
			g_string_append_printf(
				draft->text, " %7s",
				wording_mean_percent(draft, tree_quality(group, share)));
	g_string_append_printf(draft->text, "  %s", entry_text(group, "value") ?: "(unknown)");
	if (worst && !g_str_equal(entry_text(draft->report, "by"), "check"))
		g_string_append_printf(draft->text, "  [%s %s]", worst,
				       wording_percent(draft, most.failed, most.examined));
	g_string_append_c(draft->text, '\n');
}

static void print_groups(struct draft *draft)
{
	const char *by = entry_text(draft->report, "by");

	print_section(draft, NULL, wording_printf(draft, "By %s", by));
	g_string_append(draft->text, "  recordings");
	for (const struct name *status = status_names; status->name; status++)
		g_string_append_printf(draft->text, " %*s", column_width(status->name),
				       status->name);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (tree_quality(draft->report, share))
			g_string_append_printf(draft->text, " %7s",
					       share == SHARE_ROOTED ? "rooted" : "named");
	g_string_append_printf(draft->text, "  %s%s\n", by,
			       g_str_equal(by, "check") ? "" : "  [worst check]");
	FOR_EACH_SHOWN (group, draft, tree_get(draft->report, "groups"))
		print_group(draft, group);
	print_paragraph(draft, wording_more(draft, entry_count(draft->report, "group_count")));
}

void terminal_print_report(FILE *stream, json_object *report, size_t top, bool with_groups)
{
	static const struct form form = { print_section, print_paragraph, print_item, print_detail,
					  print_row };
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	struct draft *draft = &(struct draft){ &form,  text, strings,
					       report, top,  .colour = text_wants_colour(stream) };
	const bool any = entry_count(report, "recordings") > 0;

	draft->columns = wrap_columns(stream);

	print_hanging(draft, "", wording_printf(draft, "%s.", wording_scope(draft)));
	print_hanging(draft, "", wording_assumed_hosts(draft));
	print_hanging(draft, "", wording_gaps(draft));
	if (any)
		print_statuses(draft);
	if (any && (with_groups || tree_has_workloads(report)))
		print_groups(draft);
	outline_write(draft);
	if (any) {
		g_string_append_c(text, '\n');
		print_hanging(draft, "", wording_entries(draft));
	}
	fputs(text->str, stream);
}

void terminal_print_missing_images(FILE *stream, json_object *report)
{
	FOR_EACH_ELEMENT (image, tree_get(report, "missing_images"))
		fprintf(stream, "%s\t%" PRIu64 "\t%s\n", entry_text(image, "build_id"),
			entry_count(image, "recordings"), entry_text(image, "path") ?: "");
}
