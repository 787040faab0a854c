#include "output/text.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <perfvet/evidence.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/wrap.h"
#include "output/description.h"
#include "output/workload_table.h"
#include "verdict/encode.h"
#include "verdict/entry.h"
#include "verdict/status.h"

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define EXAMPLES_SHOWN 3
#define HEADLINE_INDENT 2
#define DETAIL_INDENT 12
#define HEADLINE_COLUMNS 160
/* However long the file's name is, so much of a message stays on its first line. */
#define LEAST_MESSAGE_COLUMNS 70

struct page {
	GString *text;
	size_t columns; /* 0 unless it is for a terminal, so that grep finds whole lines */
	bool verbose;
};

bool text_wants_colour(FILE *stream)
{
	const char *no_colour = g_getenv("NO_COLOR");

	return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
	       g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static const char *text_of(json_object *entry, const char *key)
{
	return entry_text(entry, key) ?: "";
}

/* What follows the status. */
static char *summary_details(json_object *summary)
{
	g_autoptr(GString) findings = g_string_new(NULL);
	g_autofree char *figures = description_figures(summary);

	if (entry_text(summary, "error"))
		return g_strconcat(": ", entry_text(summary, "error"), NULL);

	description_add_count(findings, summary, "errors", "error", "errors");
	description_add_count(findings, summary, "warnings", "warning", "warnings");
	description_add_count(findings, summary, "notes", "note", "notes");
	description_add_count(findings, summary, "suppressed", "suppressed", "suppressed");
	return g_strdup_printf("%s%s (%s)", findings->len ? ": " : "", findings->str, figures);
}

static const char *colour_of(const char *word)
{
	if (g_str_equal(word, "clean"))
		return "\033[1;32m";
	if (g_str_equal(word, "note") || g_str_equal(word, "unverified"))
		return "\033[1;36m";
	if (g_str_equal(word, "warning") || g_str_equal(word, "suspect"))
		return "\033[1;33m";
	return "\033[1;31m";
}

/* What follows the severity, with only so many bytes of the message. */
static char *finding_details(json_object *finding, size_t message_bytes)
{
	const char *workload = text_of(finding, "workload");

	return g_strdup_printf(": %s%s%.*s [%s]", workload, *workload ? ": " : "",
			       (int)message_bytes, text_of(finding, "message"),
			       text_of(finding, "check"));
}

static char *headline(json_object *entry, size_t message_bytes, bool colour)
{
	g_autofree char *details = entry_is_summary(entry) ? summary_details(entry)
							   : finding_details(entry, message_bytes);
	g_autofree char *file = escape_text(text_of(entry, "file"));
	g_autofree char *word = escape_text(entry_is_summary(entry) ? status_of_summary(entry)
								    : text_of(entry, "severity"));
	g_autofree char *rest = escape_text(details);

	if (!colour)
		return g_strdup_printf("%s: %s%s", file, word, rest);
	return g_strdup_printf(BOLD "%s:" PLAIN " %s%s" PLAIN "%s", file, colour_of(word), word,
			       rest);
}

char *text_headline(json_object *entry)
{
	return headline(entry, strlen(text_of(entry, "message")), false);
}

/* Where the message's first line ends: after the last clause that fits, or else the first. */
static size_t first_line_bytes(json_object *finding)
{
	static const char *const joints[] = { ": ", "; ", ", " };
	g_autofree char *without = headline(finding, 0, false);
	const size_t room =
		HEADLINE_COLUMNS - MIN(strlen(without), HEADLINE_COLUMNS - LEAST_MESSAGE_COLUMNS);
	const char *message = text_of(finding, "message");
	const size_t length = strlen(message);
	size_t end = length;
	int depth = 0;

	for (size_t at = 1; length > room && at < length && (at <= room || end == length); at++) {
		depth += (message[at] == '(') - (message[at] == ')');
		for (size_t i = 0; depth == 0 && i < G_N_ELEMENTS(joints); i++)
			end = g_str_has_prefix(message + at, joints[i]) ? at : end;
	}
	return end;
}

static void put_detail(struct page *page, const char *label, const char *text)
{
	g_autofree char *escaped = escape_text(text);

	if (!*text)
		return;

	g_string_append_printf(page->text, "    %-8s", label);
	wrap_line(page->text, escaped, DETAIL_INDENT, page->columns);
}

static void append_place(GString *list, json_object *example, const char *key, const char *name)
{
	if (entry_member(example, key, json_type_int))
		description_add(list, "%s %" PRIu64, name, entry_count(example, key));
}

static bool message_has(json_object *finding, const char *text)
{
	return strstr(text_of(finding, "message"), text);
}

static void put_example(struct page *page, const char *label, json_object *example,
			json_object *finding)
{
	g_autoptr(GString) line = g_string_new(entry_text(example, "address"));
	const char *own_image = entry_text(example, "image");

	if (entry_text(example, "symbol"))
		g_string_append_printf(line, "%sin %s", line->len ? " " : "",
				       entry_text(example, "demangled")
					       ?: entry_text(example, "symbol"));
	if (own_image && !g_str_equal(own_image, text_of(finding, "image")))
		g_string_append_printf(line, "%s(%s)", line->len ? " " : "", own_image);
	append_place(line, example, "cpu", "cpu");
	append_place(line, example, "pid", "pid");
	/* In hexadecimal, to be searched for in the output of `perf report -D`. */
	if (entry_member(example, "offset", json_type_int))
		description_add(line, "%s offset 0x%" PRIx64, entry_text(example, "part") ?: "file",
				entry_count(example, "offset"));
	/* No tracer has the ID 0, which stands for a format that has none. */
	if (entry_count(example, "trace_id"))
		append_place(line, example, "trace_id", "trace ID");
	append_place(line, example, "idx", "idx");
	if (!message_has(finding, text_of(example, "detail")))
		g_string_append_printf(line, "%s%s", line->len ? ": " : "",
				       entry_text(example, "detail"));
	put_detail(page, label, line->str);
}

static void put_count(struct page *page, json_object *finding)
{
	const uint64_t count = entry_count(finding, "count");
	const uint64_t total = entry_count(finding, "total");
	g_autoptr(GString) line = g_string_new(NULL);

	if (total > 1 && count <= total)
		g_string_printf(line, "%s of %s (%s)", number_format(count).text,
				number_format(total).text,
				percent_format(pv_percent(count, total)).text);
	else if (count > 1)
		g_string_assign(line, number_format(count).text);
	put_detail(page, "count:", line->str);
}

static void put_image(struct page *page, json_object *finding)
{
	const char *image = text_of(finding, "image");
	const char *build_id = text_of(finding, "build_id");
	g_autofree char *line = g_strconcat(image, *build_id ? ", build-id " : "", build_id, NULL);

	if (*image && !(message_has(finding, image) && message_has(finding, build_id)))
		put_detail(page, "image:", line);
}

/* The same thing said of the same instruction. */
static bool repeats_earlier(json_object *examples, size_t index)
{
	json_object *example = json_object_array_get_idx(examples, index);

	for (size_t i = 0; i < index && entry_text(example, "address"); i++) {
		json_object *earlier = json_object_array_get_idx(examples, i);

		if (g_str_equal(text_of(earlier, "address"), text_of(example, "address")) &&
		    g_str_equal(text_of(earlier, "detail"), text_of(example, "detail")))
			return true;
	}
	return false;
}

static bool is_note(json_object *entry)
{
	return g_str_equal(text_of(entry, "severity"), "note");
}

/* A note asks for no action, so it gets few lines. */
static void put_finding(struct page *page, json_object *finding)
{
	const bool note = is_note(finding);
	const char *rest = text_of(finding, "message") + first_line_bytes(finding);
	json_object *examples = entry_member(finding, "examples", json_type_array);
	g_auto(GStrv) remedy = g_strsplit(text_of(finding, "remedy"), "\n", -1);
	size_t shown = 0;

	put_detail(page, "detail:", rest + strspn(rest, ":;, "));
	if (!note)
		put_count(page, finding);
	put_image(page, finding);
	FOR_EACH_ELEMENT (example, examples)
		if (shown < (note ? 1 : EXAMPLES_SHOWN) && !repeats_earlier(examples, example_at))
			put_example(page, shown++ ? "" : "at:", example, finding);
	for (size_t i = 0; remedy[i]; i++)
		put_detail(page, i ? "" : "remedy:", remedy[i]);
}

/* A reason ends with what to supply, after a semicolon. */
static const char *advice_of(const char *reason)
{
	return g_strrstr(reason, "; ") ?: reason;
}

/* Checks that lack the same thing share a line, which gives the first of their reasons. */
static void put_skips_like(struct page *page, json_object *skipped, const char *advice,
			   GHashTable *shown)
{
	g_autoptr(GString) checks = g_string_new(NULL);
	const char *first = NULL;

	json_object_object_foreach (skipped, check, value) {
		const char *reason = json_object_get_string(value);

		if (!g_str_equal(advice_of(reason), advice) || !g_hash_table_add(shown, check))
			continue;
		description_add(checks, "%s", check);
		first = first ?: reason;
		if (page->verbose)
			break;
	}

	g_autofree char *line = g_strdup_printf("%s [%s]", first, checks->str);

	put_detail(page, "not checked: ", line);
}

static void put_skips(struct page *page, json_object *summary, json_object *entries)
{
	json_object *skipped = entry_member(summary, "skipped", json_type_object);
	g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);

	if (!skipped)
		return;

	/* The finding about a required check has given the reason already. */
	FOR_EACH_ELEMENT (entry, entries)
		if (g_str_equal(text_of(entry, "cause"), "required"))
			g_hash_table_add(shown, (char *)text_of(entry, "check"));
	json_object_object_foreach (skipped, check, reason) {
		if (!g_hash_table_contains(shown, check))
			put_skips_like(page, skipped, advice_of(json_object_get_string(reason)),
				       shown);
	}
}

static void put_description_line(void *page, const char *label, const char *text)
{
	put_detail(page, label, text);
}

/* The command is not wrapped, so that it can be copied. */
static void put_next_step(struct page *page, json_object *summary)
{
	g_auto(GStrv) lines = g_strsplit(text_of(summary, "next_step"), "\n", -1);
	struct page unwrapped = { .text = page->text };

	for (size_t i = 0; lines[i]; i++)
		put_detail(i == 0 && entry_text(summary, "record_options") ? &unwrapped : page,
			   i ? "" : "next:", lines[i]);
}

static void put_summary(struct page *page, json_object *summary, json_object *entries)
{
	if (page->verbose)
		description_lines(summary, put_description_line, page);
	workload_table_append(page->text, summary, page->verbose);
	put_skips(page, summary, entries);
	put_next_step(page, summary);
}

static void put_headline(struct page *page, json_object *entry, bool colour)
{
	g_autofree char *line = headline(entry, first_line_bytes(entry), colour);

	wrap_line(page->text, line, HEADLINE_INDENT, page->columns);
}

/* The notes stand together, just before the summary. Returns how many they are. */
static size_t put_folded_notes(struct page *page, json_object *entries, size_t first, bool colour)
{
	g_autoptr(GPtrArray) checks = g_ptr_array_new_null_terminated(1, NULL, true);
	json_object *note = json_object_array_get_idx(entries, first);
	size_t count = 0;

	for (json_object *entry; is_note(entry = json_object_array_get_idx(entries, first + count));
	     count++)
		if (!g_ptr_array_find_with_equal_func(checks, text_of(entry, "check"), g_str_equal,
						      NULL))
			g_ptr_array_add(checks, (char *)text_of(entry, "check"));
	if (count == 1) {
		put_headline(page, note, colour);
		return count;
	}

	g_autofree char *message = g_strdup_printf("--verbose shows %zu notes", count);
	g_autofree char *ids = g_strjoinv(", ", (char **)checks->pdata);
	g_autoptr(json_object) folded = json_object_new_object();

	encode_text(folded, "file", text_of(note, "file"));
	encode_text(folded, "severity", "note");
	encode_text(folded, "message", message);
	encode_text(folded, "check", ids);
	put_headline(page, folded, colour);
	return count;
}

int text_write(FILE *stream, json_object *entries, struct text_style style)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct page page = { text, wrap_columns(stream), style.verbose };

	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);

		if (style.fold_notes && is_note(entry)) {
			i += put_folded_notes(&page, entries, i, style.colour) - 1;
			continue;
		}
		put_headline(&page, entry, style.colour);
		if (entry_is_summary(entry))
			put_summary(&page, entry, entries);
		else
			put_finding(&page, entry);
	}
	return fputs(text->str, stream) >= 0 && fflush(stream) == 0 ? 0 : -errno;
}
