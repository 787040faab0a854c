#include "report/render/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/wrap.h"
#include "output/text.h"
#include "report/render/wording.h"

#define DETAIL_INDENT 13
#define IMAGES_SHOWN 5

struct printer {
	GString *text;
	GStringChunk *strings;
	json_object *report;
	size_t top;
	size_t columns; /* 0 unless it is for a terminal, so that grep finds whole lines */
	bool colour;
};

static const char *bold(struct printer *printer, const char *text)
{
	return printer->colour ? wording_printf(printer->strings, "\033[1m%s\033[0m", text) : text;
}

static void print_heading(struct printer *printer, const char *text)
{
	g_string_append_printf(printer->text, "\n%s\n", bold(printer, text));
}

/* The text is folded under its own start. NULL prints nothing. */
static void print_hanging(struct printer *printer, const char *prefix, const char *text)
{
	if (!text)
		return;
	g_string_append(printer->text, prefix);
	wrap_line(printer->text, text, strlen(prefix), printer->columns);
}

static void print_detail(struct printer *printer, const char *label, const char *text)
{
	print_hanging(printer,
		      wording_printf(printer->strings, "    %-*s", DETAIL_INDENT - 4, label), text);
}

static void print_counted(struct printer *printer, json_object *object, const char *text)
{
	GStringChunk *strings = printer->strings;

	print_hanging(printer,
		      wording_printf(strings, "  %9s  ",
				     wording_number(strings, entry_count(object, "recordings"))),
		      text);
}

static void print_statuses(struct printer *printer)
{
	GStringChunk *strings = printer->strings;

	print_heading(printer, "Status");
	for (const struct name *status = status_names; status->name; status++) {
		const uint64_t count = tree_status(printer->report, status->value);

		g_string_append_printf(printer->text, "  %-10s%9s%8s\n", status->name,
				       wording_number(strings, count),
				       wording_percent(strings, count,
						       entry_count(printer->report, "recordings")));
	}
}

static void print_share(struct printer *printer, enum share share, json_object *quality)
{
	GStringChunk *strings = printer->strings;
	const size_t count = tree_length(quality, "drops");

	print_hanging(printer, "  ",
		      wording_printf(
			      strings, "%s: %s%s", bold(printer, wording_share(share)),
			      wording_mean(strings, quality),
			      count == 0 ? wording_printf(strings, "; %s", wording_no_drop(quality))
					 : ""));
	print_detail(printer, "trend", wording_means_over_time(strings, printer->report, quality));
	for (size_t i = 0; i < MIN(count, printer->top); i++) {
		json_object *drop = tree_at(quality, "drops", i);

		print_detail(printer, "drop",
			     wording_printf(strings, "%s: %s",
					    bold(printer, wording_drop_culprit(strings, drop)),
					    wording_drop(strings, drop)));
		print_detail(printer, "", wording_drop_extent(strings, drop));
		print_detail(printer, "", wording_alike(strings, drop));
	}
	print_detail(printer, "", wording_more(strings, count, printer->top));
	if (count > 0 && entry_count(tree_get(quality, "others"), "recordings") > 0)
		print_detail(printer, "others", wording_mean(strings, tree_get(quality, "others")));
}

static void print_quality(struct printer *printer)
{
	bool any = false;

	for (enum share share = 0; share < SHARE_COUNT; share++) {
		if (!quality_in(printer->report, share))
			continue;
		if (any)
			g_string_append_c(printer->text, '\n');
		else
			print_heading(printer, "Profile quality");
		print_share(printer, share, quality_in(printer->report, share));
		any = true;
	}
}

static void print_side(struct printer *printer, const char *label, const char *name,
		       json_object *side, bool is_note)
{
	GStringChunk *strings = printer->strings;
	const struct rate rate = tree_rate(side);

	print_detail(printer, label,
		     wording_printf(strings, "%s%s %s (%s)", name,
				    wording_percent(strings, rate.failed, rate.examined),
				    is_note ? "have it" : "fail", wording_side(strings, side)));
}

static void print_culprits(struct printer *printer, json_object *check)
{
	GStringChunk *strings = printer->strings;
	const bool is_note = wording_is_note(check);

	if (tree_length(check, "culprits") == 0) {
		print_detail(printer, "culprit",
			     is_note ? NULL : wording_no_culprit(strings, check));
		return;
	}
	for (size_t i = 0; i < tree_length(check, "culprits"); i++) {
		json_object *culprit = tree_at(check, "culprits", i);

		print_side(printer, "culprit",
			   wording_printf(strings,
					  "%s: ", bold(printer, wording_culprit(strings, culprit))),
			   culprit, is_note);
		print_detail(printer, "", wording_alike(strings, culprit));
	}
	print_side(printer, "others", "", tree_get(check, "others"), is_note);
}

static void print_check(struct printer *printer, json_object *check)
{
	GStringChunk *strings = printer->strings;

	print_hanging(printer, "  ",
		      wording_printf(strings, "%s: %s in %s",
				     bold(printer, entry_text(check, "check")),
				     entry_text(check, "severity") ?: "failed",
				     wording_rate(strings, check)));
	print_culprits(printer, check);
	print_detail(printer, "trend", wording_trend(strings, check));
	for (size_t i = 0; i < MIN(tree_length(check, "causes"), WORDING_CAUSES_SHOWN); i++) {
		json_object *cause = tree_at(check, "causes", i);

		if (entry_text(cause, "message"))
			print_detail(printer, "example",
				     wording_printf(strings, "%s: %s",
						    entry_text(cause, "file") ?: "-",
						    entry_text(cause, "message")));
		print_detail(printer, "remedy", wording_remedy(check, i));
	}
}

static void print_checks(struct printer *printer, const char *heading, const char *key)
{
	const size_t count = tree_length(printer->report, key);

	print_heading(printer, heading);
	if (count == 0)
		print_hanging(printer, "  ", "No check failed.");
	for (size_t i = 0; i < MIN(count, printer->top); i++) {
		g_string_append(printer->text, i > 0 ? "\n" : "");
		print_check(printer, tree_at(printer->report, key, i));
	}
	print_hanging(printer, "  ", wording_more(printer->strings, count, printer->top));
}

static void print_silence(struct printer *printer)
{
	GStringChunk *strings = printer->strings;
	const size_t count = tree_length(printer->report, "silent_hosts");

	print_heading(printer, wording_printf(strings, "Silent hosts, as of %s UTC",
					      wording_time(strings, printer->report, "as_of")));
	if (count == 0)
		print_hanging(printer, "  ", wording_no_silence(printer->report));
	for (size_t i = 0; i < MIN(count, printer->top); i++) {
		json_object *host = tree_at(printer->report, "silent_hosts", i);
		const uint64_t gap = entry_count(host, "usual_gap_seconds");

		print_hanging(
			printer, "  ",
			wording_printf(strings, "%s: nothing for %s, since %s%s",
				       entry_text(host, "host"),
				       wording_span(strings, entry_count(host, "silent_seconds")),
				       wording_time(strings, host, "last_seen"),
				       gap ? wording_printf(strings, "; its usual gap is %s",
							    wording_span(strings, gap))
					   : ""));
	}
	print_hanging(printer, "  ", wording_more(strings, count, printer->top));
}

static void print_unchecked(struct printer *printer)
{
	GStringChunk *strings = printer->strings;
	json_object *unchecked = tree_get(printer->report, "unchecked");
	const size_t count = tree_length(unchecked, "reasons");

	print_heading(printer, "Unchecked");
	print_hanging(printer, "  ", wording_unchecked(strings, printer->report));
	for (size_t i = 0; i < MIN(count, printer->top); i++) {
		json_object *reason = tree_at(unchecked, "reasons", i);

		print_counted(printer, reason,
			      wording_printf(strings, "%s: %s",
					     entry_text(reason, "check") ?: "not judged",
					     wording_reason(strings, reason)));
	}
	print_hanging(printer, "  ", wording_more(strings, count, printer->top));
}

static void print_densities(struct printer *printer)
{
	const size_t count = MIN(tree_length(printer->report, "densities"), printer->top);
	const char *more = wording_more(printer->strings,
					entry_count(printer->report, "density_count"), count);

	if (count > 0)
		print_heading(printer, "Profile density by build");
	for (size_t i = 0; i < count; i++) {
		json_object *build = tree_at(printer->report, "densities", i);

		print_counted(printer, build,
			      wording_printf(printer->strings, "%s %s has %s",
					     entry_text(build, "build_id"),
					     entry_text(build, "path") ?: "",
					     wording_density(printer->strings, build)));
	}
	if (more)
		print_hanging(printer, "  ", more);
}

static void print_images(struct printer *printer)
{
	GStringChunk *strings = printer->strings;
	const uint64_t count = entry_count(printer->report, "missing_image_count");

	if (count == 0)
		return;
	print_heading(printer, "Missing binaries");
	for (size_t i = 0; i < MIN(tree_length(printer->report, "missing_images"), IMAGES_SHOWN);
	     i++) {
		json_object *image = tree_at(printer->report, "missing_images", i);

		print_counted(printer, image,
			      wording_printf(strings, "%s %s", entry_text(image, "build_id"),
					     entry_text(image, "path") ?: ""));
	}
	print_hanging(printer, "  ",
		      wording_printf(strings,
				     "`perfvet report --missing-images` lists %s to fetch.",
				     wording_count(strings, count, "build-id")));
}

static int column_width(const char *heading)
{
	return (int)MAX(strlen(heading), strlen("999,999"));
}

/* The value comes last, since it can be of any width. */
static void print_group(struct printer *printer, json_object *group)
{
	GStringChunk *strings = printer->strings;
	const char *worst = NULL;
	struct rate most = { 0 };

	json_object_object_foreach (tree_get(group, "checks"), check, cell) {
		if (tree_rate(cell).failed > most.failed) {
			most = tree_rate(cell);
			worst = check;
		}
	}
	g_string_append_printf(printer->text, "  %10s",
			       wording_number(strings, entry_count(group, "recordings")));
	for (const struct name *status = status_names; status->name; status++)
		g_string_append_printf(printer->text, " %*s", column_width(status->name),
				       wording_number(strings, tree_status(group, status->value)));
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (quality_in(printer->report, share))
			g_string_append_printf(
				printer->text, " %7s",
				wording_mean_percent(strings, quality_in(group, share)));
	g_string_append_printf(printer->text, "  %s", entry_text(group, "value") ?: "(unknown)");
	if (worst && !g_str_equal(entry_text(printer->report, "by"), "check"))
		g_string_append_printf(printer->text, "  [%s %s]", worst,
				       wording_percent(strings, most.failed, most.examined));
	g_string_append_c(printer->text, '\n');
}

static void print_groups(struct printer *printer)
{
	const char *by = entry_text(printer->report, "by");

	print_heading(printer, wording_printf(printer->strings, "By %s", by));
	g_string_append(printer->text, "  recordings");
	for (const struct name *status = status_names; status->name; status++)
		g_string_append_printf(printer->text, " %*s", column_width(status->name),
				       status->name);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (quality_in(printer->report, share))
			g_string_append_printf(printer->text, " %7s",
					       share == SHARE_ROOTED ? "rooted" : "named");
	g_string_append_printf(printer->text, "  %s%s\n", by,
			       g_str_equal(by, "check") ? "" : "  [worst check]");
	for (size_t i = 0; i < MIN(tree_length(printer->report, "groups"), printer->top); i++)
		print_group(printer, tree_at(printer->report, "groups", i));
	print_hanging(printer, "  ",
		      wording_more(printer->strings, entry_count(printer->report, "group_count"),
				   printer->top));
}

void terminal_print_report(FILE *stream, json_object *report, size_t top, bool with_groups)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	struct printer printer = { text, strings, report, top, 0, text_wants_colour(stream) };
	const bool any = entry_count(report, "recordings") > 0;
	struct winsize window;

	if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0)
		printer.columns = window.ws_col;

	print_hanging(&printer, "", wording_printf(strings, "%s.", wording_scope(strings, report)));
	print_hanging(&printer, "", wording_assumed_hosts(strings, report));
	print_hanging(&printer, "", wording_gaps(strings, report));
	if (any) {
		print_statuses(&printer);
		if (with_groups)
			print_groups(&printer);
		print_quality(&printer);
		print_checks(&printer, "Worst checks", "checks");
		if (tree_length(report, "notes") > 0)
			print_checks(&printer, "Notes", "notes");
	}
	if (any || tree_length(report, "silent_hosts") > 0)
		print_silence(&printer);
	if (any) {
		print_unchecked(&printer);
		print_images(&printer);
		print_densities(&printer);
		g_string_append_c(text, '\n');
		print_hanging(&printer, "", wording_entries(strings, report));
	}
	fputs(text->str, stream);
}

void terminal_print_missing_images(FILE *stream, json_object *report)
{
	for (size_t i = 0; i < tree_length(report, "missing_images"); i++) {
		json_object *image = tree_at(report, "missing_images", i);

		fprintf(stream, "%s\t%" PRIu64 "\t%s\n", entry_text(image, "build_id"),
			entry_count(image, "recordings"), entry_text(image, "path") ?: "");
	}
}
