#include "report/render/render.h"

#include "report/render/chart.h"
#include "report/render/outline.h"

/* Remedies put commands between backquotes. */
static void add_prose(struct draft *page, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "`", -1);

	for (size_t i = 0; parts[i]; i++) {
		if (i % 2 == 1 && parts[i + 1])
			markup_add(page, "<code>%s</code>", parts[i]);
		else
			markup_add(page, "%s%s", i % 2 == 1 ? "`" : "", parts[i]);
	}
}

static void add_tile(struct draft *page, const char *tone, const char *name, uint64_t count,
		     const char *note)
{
	markup_add(page,
		   "<div class=\"tile\"><span class=\"%s\">%s</span><b>%s</b>"
		   "<small class=\"soft\">%s</small></div>\n",
		   tone, name, number_format(count).text, note);
}

static void add_tiles(struct draft *page)
{
	static const char *const meanings[STATUS_COUNT] = {
		[STATUS_CLEAN] = "no fault",	[STATUS_UNVERIFIED] = "a skip",
		[STATUS_SUSPECT] = "a warning", [STATUS_BAD] = "an error",
		[STATUS_FAILED] = "not judged",
	};
	json_object *report = page->report;
	const uint64_t all = entry_count(report, "recordings");

	markup_add(page, "<div class=\"tiles\">\n");
	for (const struct name *status = status_names; status->name; status++) {
		const uint64_t count = tree_status(report, status->value);

		add_tile(page, wording_printf(page, "key %s", status->name), status->name, count,
			 wording_printf(page, "%s, %s", wording_percent(page, count, all),
					meanings[status->value]));
	}
	if (entry_flag(report, "silence_known"))
		add_tile(page, "", "silent hosts", tree_length(report, "silent_hosts"),
			 "stopped sending");
	markup_add(page, "</div>\n");
}

static void add_drop_alerts(struct draft *page)
{
	for (enum share share = 0; share < SHARE_COUNT; share++) {
		json_object *quality = tree_quality(page->report, share);

		FOR_EACH_SHOWN (drop, page, tree_get(quality, "drops")) {
			markup_add(page, "<p class=\"alert\"><b>%s</b>: the share of %s %s.</p>\n",
				   wording_drop_culprit(page, drop), wording_share(share),
				   wording_drop(page, drop));
		}
	}
}

static void start_block(struct draft *page, const char *start, const char *end)
{
	g_string_append(g_string_append(page->text, page->block_end), start);
	page->block_end = end;
}

static void add_section(struct draft *page, const char *id, const char *heading)
{
	start_block(page, page->section_end, "");
	markup_add(page, "<section id=\"%s\"><h2>%s</h2>\n", id, heading);
	page->section_end = "</section>\n";
}

static void add_paragraph(struct draft *page, const char *text)
{
	if (!text)
		return;
	start_block(page, "<p>", "</p>\n");
	add_prose(page, text);
}

static void add_item(struct draft *page, const char *name, const char *tone, const char *text)
{
	start_block(page, "", "</dl></article>\n");
	markup_add(page, "<article class=\"%s\"><h3>%s</h3> <span class=\"key\">%s</span><dl>\n",
		   tone, name, text);
}

static void add_detail(struct draft *page, struct detail detail)
{
	if (!detail.text)
		return;
	markup_add(page, "<dt>%s</dt><dd>", detail.label);
	if (detail.name)
		markup_add(page, "<b class=\"culprit\">%s</b>: ", detail.name);
	add_prose(page, detail.text);
	if (detail.chart)
		detail.chart(page, detail.figures);
	markup_add(page, "</dd>\n");
}

static void add_row(struct draft *page, uint64_t recordings, const char *text)
{
	start_block(page, "<dl class=\"row\">", "</dl>\n");
	add_detail(page, (struct detail){ .label = wording_count(page, recordings, "recording"),
					  .text = text });
}

static void add_head(struct draft *page)
{
	const char *assumed = wording_assumed_hosts(page);
	const char *gaps = wording_gaps(page);

	markup_add(page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
			 "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
			 "'none'; style-src 'unsafe-inline'\">\n"
			 "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
			 "<title>perfvet fleet report</title>\n<style>\n");
	g_string_append(page->text, markup_style);
	markup_add(page,
		   "</style></head><body>\n<header><h1>perfvet fleet report</h1>\n"
		   "<p class=\"soft\">%s</p></header>\n<main>\n",
		   wording_scope(page));
	if (assumed)
		markup_add(page, "<p class=\"soft\">%s</p>\n", assumed);
	if (gaps)
		markup_add(page, "<p class=\"gaps\">%s</p>\n", gaps);
}

char *page_render(json_object *report, size_t top)
{
	static const struct form form = { add_section, add_paragraph, add_item, add_detail,
					  add_row };
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	struct draft *page = &(struct draft){ &form, g_string_new(NULL), strings,	   report,
					      top,   .block_end = "",	 .section_end = "" };

	add_head(page);
	if (entry_count(report, "recordings") > 0) {
		add_drop_alerts(page);
		add_tiles(page);
		chart_statuses(page);
		chart_heat_map(page);
	}
	outline_write(page);
	start_block(page, page->section_end, "");
	markup_add(page,
		   "</main>\n<footer>%s Made by perfvet %s at %s UTC.</footer>\n</body></html>\n",
		   wording_entries(page), entry_text(report, "version"),
		   wording_time(page, report, "time"));
	return g_string_free(page->text, false);
}
