#include "report/print.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/wrap.h"
#include "output/text.h"
#include "report/phrase.h"

#define DETAIL_INDENT 13
#define IMAGES_SHOWN 5

struct sheet {
	GString *text;
	GStringChunk *words;
	json_object *report;
	size_t top;
	size_t columns; /* 0 unless it is for a terminal, so that grep finds whole lines */
	bool colour;
};

static const char *bold(struct sheet *sheet, const char *text)
{
	return sheet->colour ? phrase(sheet->words, "\033[1m%s\033[0m", text) : text;
}

static void heading(struct sheet *sheet, const char *text)
{
	g_string_append_printf(sheet->text, "\n%s\n", bold(sheet, text));
}

/* The text is folded under its own start. NULL prints nothing. */
static void hang(struct sheet *sheet, const char *lead, const char *text)
{
	if (!text)
		return;
	g_string_append(sheet->text, lead);
	wrap_line(sheet->text, text, strlen(lead), sheet->columns);
}

static void detail(struct sheet *sheet, const char *label, const char *text)
{
	hang(sheet, phrase(sheet->words, "    %-*s", DETAIL_INDENT - 4, label), text);
}

static void counted(struct sheet *sheet, json_object *object, const char *text)
{
	GStringChunk *words = sheet->words;

	hang(sheet,
	     phrase(words, "  %9s  ", phrase_number(words, entry_count(object, "recordings"))),
	     text);
}

static void print_verdicts(struct sheet *sheet)
{
	GStringChunk *words = sheet->words;
	const uint64_t partly = entry_count(tree_get(sheet->report, "unchecked"), "clean");

	heading(sheet, "Verdicts");
	for (const struct name *verdict = verdict_names; verdict->name; verdict++) {
		const uint64_t count =
			entry_count(tree_get(sheet->report, "verdicts"), verdict->name);

		g_string_append_printf(
			sheet->text, "  %-8s%9s%8s", verdict->name, phrase_number(words, count),
			phrase_percent(words, count, entry_count(sheet->report, "recordings")));
		if (verdict->value == VERDICT_CLEAN && partly > 0)
			g_string_append_printf(sheet->text, "  (%s only as far as checked)",
					       phrase_number(words, partly));
		g_string_append_c(sheet->text, '\n');
	}
}

static void print_side(struct sheet *sheet, const char *label, const char *name, json_object *side)
{
	GStringChunk *words = sheet->words;
	const struct rate rate = tree_rate(side);

	detail(sheet, label,
	       phrase(words, "%s%s fail (%s)", name,
		      phrase_percent(words, rate.failed, rate.examined), phrase_side(words, side)));
}

static void print_culprits(struct sheet *sheet, json_object *check)
{
	GStringChunk *words = sheet->words;

	if (tree_length(check, "culprits") == 0) {
		detail(sheet, "culprit", phrase_no_culprit(words, check));
		return;
	}
	for (size_t i = 0; i < tree_length(check, "culprits"); i++) {
		json_object *culprit = tree_at(check, "culprits", i);

		print_side(sheet, "culprit",
			   phrase(words, "%s: ", bold(sheet, phrase_culprit(words, culprit))),
			   culprit);
		detail(sheet, "", phrase_alike(words, culprit));
	}
	print_side(sheet, "others", "", tree_get(check, "others"));
}

static void print_check(struct sheet *sheet, json_object *check)
{
	GStringChunk *words = sheet->words;

	hang(sheet, "  ",
	     phrase(words, "%s: %s in %s", bold(sheet, entry_text(check, "check")),
		    entry_text(check, "severity") ?: "failed", phrase_rate(words, check)));
	print_culprits(sheet, check);
	detail(sheet, "trend", phrase_trend(words, check));
	for (size_t i = 0; i < MIN(tree_length(check, "causes"), PHRASE_CAUSES_SHOWN); i++) {
		json_object *cause = tree_at(check, "causes", i);

		if (entry_text(cause, "message"))
			detail(sheet, "example",
			       phrase(words, "%s: %s", entry_text(cause, "file") ?: "-",
				      entry_text(cause, "message")));
		detail(sheet, "remedy", phrase_remedy(check, i));
	}
}

static void print_checks(struct sheet *sheet)
{
	const size_t count = tree_length(sheet->report, "checks");

	heading(sheet, "Worst checks");
	if (count == 0)
		hang(sheet, "  ", "No check failed.");
	for (size_t i = 0; i < MIN(count, sheet->top); i++) {
		g_string_append(sheet->text, i > 0 ? "\n" : "");
		print_check(sheet, tree_at(sheet->report, "checks", i));
	}
	hang(sheet, "  ", phrase_more(sheet->words, count, sheet->top));
}

static void print_silence(struct sheet *sheet)
{
	GStringChunk *words = sheet->words;
	const size_t count = tree_length(sheet->report, "silent_hosts");

	heading(sheet, phrase(words, "Silent hosts, as of %s UTC",
			      phrase_time(words, sheet->report, "as_of")));
	if (count == 0)
		hang(sheet, "  ", phrase_no_silence(sheet->report));
	for (size_t i = 0; i < MIN(count, sheet->top); i++) {
		json_object *host = tree_at(sheet->report, "silent_hosts", i);
		const uint64_t gap = entry_count(host, "usual_gap_seconds");

		hang(sheet, "  ",
		     phrase(words, "%s: nothing for %s, since %s%s", entry_text(host, "host"),
			    phrase_span(words, entry_count(host, "silent_seconds")),
			    phrase_time(words, host, "last_seen"),
			    gap ? phrase(words, "; its usual gap is %s", phrase_span(words, gap))
				: ""));
	}
	hang(sheet, "  ", phrase_more(words, count, sheet->top));
}

static void print_unchecked(struct sheet *sheet)
{
	GStringChunk *words = sheet->words;
	json_object *unchecked = tree_get(sheet->report, "unchecked");
	const size_t count = tree_length(unchecked, "reasons");

	heading(sheet, "Unchecked");
	hang(sheet, "  ", phrase_unchecked(words, sheet->report));
	for (size_t i = 0; i < MIN(count, sheet->top); i++) {
		json_object *reason = tree_at(unchecked, "reasons", i);

		counted(sheet, reason,
			phrase(words, "%s: %s", entry_text(reason, "check") ?: "not judged",
			       phrase_reason(words, reason)));
	}
	hang(sheet, "  ", phrase_more(words, count, sheet->top));
}

static void print_images(struct sheet *sheet)
{
	GStringChunk *words = sheet->words;
	const uint64_t count = entry_count(sheet->report, "missing_image_count");

	if (count == 0)
		return;
	heading(sheet, "Missing binaries");
	for (size_t i = 0; i < MIN(tree_length(sheet->report, "missing_images"), IMAGES_SHOWN);
	     i++) {
		json_object *image = tree_at(sheet->report, "missing_images", i);

		counted(sheet, image,
			phrase(words, "%s %s", entry_text(image, "build_id"),
			       entry_text(image, "path") ?: ""));
	}
	hang(sheet, "  ",
	     phrase(words, "`perfvet report --missing-images` lists %s to fetch.",
		    phrase_count(words, count, "build-id")));
}

/* The value comes last, since it can be of any width. */
static void print_group(struct sheet *sheet, json_object *group)
{
	GStringChunk *words = sheet->words;
	const char *worst = NULL;
	struct rate most = { 0 };

	json_object_object_foreach (tree_get(group, "checks"), check, cell) {
		if (tree_rate(cell).failed > most.failed) {
			most = tree_rate(cell);
			worst = check;
		}
	}
	g_string_append_printf(sheet->text, "  %10s",
			       phrase_number(words, entry_count(group, "recordings")));
	for (const struct name *verdict = verdict_names; verdict->name; verdict++)
		g_string_append_printf(sheet->text, " %9s",
				       phrase_number(words, entry_count(tree_get(group, "verdicts"),
									verdict->name)));
	g_string_append_printf(sheet->text, "  %s", entry_text(group, "value") ?: "(unknown)");
	if (worst && !g_str_equal(entry_text(sheet->report, "by"), "check"))
		g_string_append_printf(sheet->text, "  [%s %s]", worst,
				       phrase_percent(words, most.failed, most.examined));
	g_string_append_c(sheet->text, '\n');
}

static void print_groups(struct sheet *sheet)
{
	const char *by = entry_text(sheet->report, "by");

	heading(sheet, phrase(sheet->words, "By %s", by));
	g_string_append(sheet->text, "  recordings");
	for (const struct name *verdict = verdict_names; verdict->name; verdict++)
		g_string_append_printf(sheet->text, " %9s", verdict->name);
	g_string_append_printf(sheet->text, "  %s%s\n", by,
			       g_str_equal(by, "check") ? "" : "  [worst check]");
	for (size_t i = 0; i < MIN(tree_length(sheet->report, "groups"), sheet->top); i++)
		print_group(sheet, tree_at(sheet->report, "groups", i));
	hang(sheet, "  ",
	     phrase_more(sheet->words, entry_count(sheet->report, "group_count"), sheet->top));
}

void print_report(FILE *stream, json_object *report, size_t top, bool with_groups)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GStringChunk) words = g_string_chunk_new(4096);
	struct sheet sheet = { text, words, report, top, 0, text_wants_colour(stream) };
	const bool any = entry_count(report, "recordings") > 0;
	struct winsize window;

	if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0)
		sheet.columns = window.ws_col;

	hang(&sheet, "", phrase(words, "%s.", phrase_scope(words, report)));
	hang(&sheet, "", phrase_gaps(words, report));
	if (any) {
		print_verdicts(&sheet);
		if (with_groups)
			print_groups(&sheet);
		print_checks(&sheet);
	}
	if (any || tree_length(report, "silent_hosts") > 0)
		print_silence(&sheet);
	if (any) {
		print_unchecked(&sheet);
		print_images(&sheet);
		g_string_append_c(text, '\n');
		hang(&sheet, "", phrase_entries(words, report));
	}
	fputs(text->str, stream);
}

void print_missing_images(FILE *stream, json_object *report)
{
	for (size_t i = 0; i < tree_length(report, "missing_images"); i++) {
		json_object *image = tree_at(report, "missing_images", i);

		fprintf(stream, "%s\t%" PRIu64 "\t%s\n", entry_text(image, "build_id"),
			entry_count(image, "recordings"), entry_text(image, "path") ?: "");
	}
}
