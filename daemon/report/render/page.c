#include "report/render/page.h"

#include "report/render/chart.h"
#include "report/render/page_quality.h"

#define END_OF_TABLE "</tbody></table></div>\n"

/* Remedies put commands between backquotes. */
static void add_prose(struct markup *page, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "`", -1);

	for (size_t i = 0; parts[i]; i++) {
		if (i % 2 == 1 && parts[i + 1])
			markup_add(page, "<code>%s</code>", parts[i]);
		else
			markup_add(page, "%s%s", i % 2 == 1 ? "`" : "", parts[i]);
	}
}

static void add_tile(struct markup *page, const char *tone, const char *name, uint64_t count,
		     const char *note)
{
	markup_add(page,
		   "<div class=\"tile\"><span class=\"%s\">%s</span><b>%s</b>"
		   "<small class=\"soft\">%s</small></div>\n",
		   tone, name, wording_number(page->strings, count), note);
}

static void add_tiles(struct markup *page)
{
	static const char *const meanings[STATUS_COUNT] = {
		[STATUS_CLEAN] = "no fault",	[STATUS_UNVERIFIED] = "a skip",
		[STATUS_SUSPECT] = "a warning", [STATUS_BAD] = "an error",
		[STATUS_FAILED] = "not judged",
	};
	GStringChunk *strings = page->strings;
	json_object *report = page->report;
	const uint64_t all = entry_count(report, "recordings");

	markup_add(page, "<div class=\"tiles\">\n");
	for (const struct name *status = status_names; status->name; status++) {
		const uint64_t count = tree_status(report, status->value);

		add_tile(page, wording_printf(strings, "key %s", status->name), status->name, count,
			 wording_printf(strings, "%s, %s", wording_percent(strings, count, all),
					meanings[status->value]));
	}
	if (entry_flag(report, "silence_known"))
		add_tile(page, "", "silent hosts", tree_length(report, "silent_hosts"),
			 "stopped sending");
	markup_add(page, "</div>\n");
}

/* After the name, which the caller writes. */
static void end_side(struct markup *page, json_object *side, const char *tone)
{
	const struct rate rate = tree_rate(side);
	const char *alike = wording_alike(page->strings, side);

	markup_add(page, "<small class=\"soft\">%s</small>", wording_side(page->strings, side));
	if (alike)
		markup_add(page, "<small class=\"soft\">%s</small>", alike);
	markup_add(page,
		   "</div><div class=\"meter %s\"><i style=\"width:%.1f%%\"></i></div>"
		   "<b>%s</b></div>\n",
		   tone, 100 * rate_share(rate),
		   wording_percent(page->strings, rate.failed, rate.examined));
}

static void add_culprits(struct markup *page, json_object *check)
{
	if (tree_length(check, "culprits") == 0) {
		if (!wording_is_note(check))
			markup_add(page, "<p class=\"no-culprit\">Culprit: %s.</p>\n",
				   wording_no_culprit(page->strings, check));
		return;
	}
	for (size_t i = 0; i < tree_length(check, "culprits"); i++) {
		json_object *culprit = tree_at(check, "culprits", i);

		markup_add(page, "<div class=\"side\"><div>Culprit: <b class=\"culprit\">%s</b>",
			   wording_culprit(page->strings, culprit));
		end_side(page, culprit, entry_text(check, "severity") ?: "");
	}
	markup_add(page, "<div class=\"side\"><div>All others");
	end_side(page, tree_get(check, "others"), "");
}

static void add_causes(struct markup *page, json_object *check)
{
	markup_add(page, "<dl>");
	for (size_t i = 0; i < MIN(tree_length(check, "causes"), WORDING_CAUSES_SHOWN); i++) {
		json_object *cause = tree_at(check, "causes", i);

		if (entry_text(cause, "message"))
			markup_add(page, "<dt>Example</dt><dd><code>%s</code>: %s</dd>\n",
				   entry_text(cause, "file") ?: "-", entry_text(cause, "message"));
		if (wording_remedy(check, i)) {
			markup_add(page, "<dt>Remedy</dt><dd>");
			add_prose(page, wording_remedy(check, i));
			markup_add(page, "</dd>\n");
		}
	}
	markup_add(page, "</dl>");
}

static void add_checks(struct markup *page, const char *heading, const char *key)
{
	const size_t count = tree_length(page->report, key);

	markup_add(page, "<section id=\"%s\"><h2>%s</h2>\n", key, heading);
	if (count == 0)
		markup_add(page, "<p>No check failed.</p>\n");
	for (size_t i = 0; i < MIN(count, page->top); i++) {
		json_object *check = tree_at(page->report, key, i);
		const char *severity = entry_text(check, "severity");

		markup_add(page,
			   "<article class=\"check\"><div><h3>%s</h3> <span class=\"key %s\">%s in "
			   "%s</span>\n",
			   entry_text(check, "check"), severity ?: "", severity ?: "failed",
			   wording_rate(page->strings, check));
		add_culprits(page, check);
		markup_add(page, "</div>\n");
		if (!g_str_equal(entry_text(tree_get(check, "trend"), "direction"), "unknown"))
			chart_trend(page, check);
		add_causes(page, check);
		markup_add(page, "</article>\n");
	}
	markup_add_more(page, count);
	markup_add(page, "</section>\n");
}

static void add_silence(struct markup *page)
{
	GStringChunk *strings = page->strings;
	const size_t count = tree_length(page->report, "silent_hosts");

	markup_add(page,
		   "<section id=\"silent\"><h2>Silent hosts</h2>\n"
		   "<p class=\"soft\">As of %s UTC.</p>\n",
		   wording_time(strings, page->report, "as_of"));
	if (count == 0) {
		markup_add(page, "<p>%s</p>\n", wording_no_silence(page->report));
	} else {
		markup_add(page,
			   "<div class=\"scroll\"><table><thead><tr><th>Host</th>"
			   "<th class=\"n\">Last recording</th><th class=\"n\">Silent for</th>"
			   "<th class=\"n\">Usual gap</th></tr></thead><tbody>\n");
		for (size_t i = 0; i < MIN(count, page->top); i++) {
			json_object *host = tree_at(page->report, "silent_hosts", i);
			const uint64_t gap = entry_count(host, "usual_gap_seconds");

			markup_add(page,
				   "<tr><td class=\"wide\">%s</td><td class=\"n\">%s</td>"
				   "<td class=\"n\">%s</td><td class=\"n\">%s</td></tr>\n",
				   entry_text(host, "host"),
				   wording_time(strings, host, "last_seen"),
				   wording_span(strings, entry_count(host, "silent_seconds")),
				   gap ? wording_span(strings, gap) : "unknown");
		}
		markup_add(page, END_OF_TABLE);
	}
	markup_add_more(page, count);
	markup_add(page, "</section>\n");
}

static void add_unchecked(struct markup *page)
{
	GStringChunk *strings = page->strings;
	json_object *unchecked = tree_get(page->report, "unchecked");
	const size_t count = tree_length(unchecked, "reasons");

	markup_add(page, "<section id=\"unchecked\"><h2>Unchecked</h2>\n<p class=\"soft\">%s</p>\n",
		   wording_unchecked(strings, page->report));
	if (count > 0) {
		markup_add(page,
			   "<div class=\"scroll\"><table><thead><tr><th>Check</th><th>Why</th>"
			   "<th class=\"n\">Recordings</th></tr></thead><tbody>\n");
		for (size_t i = 0; i < MIN(count, page->top); i++) {
			json_object *reason = tree_at(unchecked, "reasons", i);

			markup_add(page, "<tr><td class=\"whole\">%s</td><td class=\"wide\">",
				   entry_text(reason, "check") ?: "not judged");
			add_prose(page, wording_reason(strings, reason));
			markup_add(page, "</td><td class=\"n\">%s</td></tr>\n",
				   wording_number(strings, entry_count(reason, "recordings")));
		}
		markup_add(page, END_OF_TABLE);
	}
	markup_add_more(page, count);
	markup_add(page, "</section>\n");
}

static void add_densities(struct markup *page)
{
	const size_t count = MIN(tree_length(page->report, "densities"), page->top);

	if (count == 0)
		return;
	markup_add(page, "<section id=\"densities\"><h2>Profile density by build</h2>\n<div "
			 "class=\"scroll\"><table><thead><tr><th>Path</th><th>Build-id</th><th "
			 "class=\"n\">Recordings</th><th>Density</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < count; i++) {
		json_object *build = tree_at(page->report, "densities", i);

		markup_add(
			page,
			"<tr><td class=\"wide\">%s</td><td class=\"whole\"><code>%s</code></td><td "
			"class=\"n\">%s</td><td>%s</td></tr>\n",
			entry_text(build, "path") ?: "", entry_text(build, "build_id"),
			wording_number(page->strings, entry_count(build, "recordings")),
			wording_density(page->strings, build));
	}
	markup_add(page, END_OF_TABLE);
	markup_add_more(page, entry_count(page->report, "density_count"));
	markup_add(page, "</section>\n");
}

static void add_images(struct markup *page)
{
	const size_t count = MIN(tree_length(page->report, "missing_images"), page->top);

	if (count == 0)
		return;
	markup_add(
		page,
		"<section id=\"images\"><h2>Missing binaries</h2>\n<p class=\"soft\">The busiest "
		"first. <code>perfvet report --missing-images</code> lists them for fetching.</p>"
		"\n<div class=\"scroll\"><table><thead><tr><th>Path</th><th>Build-id</th>"
		"<th class=\"n\">Recordings</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < count; i++) {
		json_object *image = tree_at(page->report, "missing_images", i);

		markup_add(page,
			   "<tr><td class=\"wide\">%s</td><td class=\"whole\"><code>%s</code></td>"
			   "<td class=\"n\">%s</td></tr>\n",
			   entry_text(image, "path") ?: "", entry_text(image, "build_id"),
			   wording_number(page->strings, entry_count(image, "recordings")));
	}
	markup_add(page, END_OF_TABLE);
	markup_add_more(page, entry_count(page->report, "missing_image_count"));
	markup_add(page, "</section>\n");
}

static void add_head(struct markup *page)
{
	const char *assumed = wording_assumed_hosts(page->strings, page->report);
	const char *gaps = wording_gaps(page->strings, page->report);

	markup_add(page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
			 "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
			 "'none'; style-src 'unsafe-inline'\">\n"
			 "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
			 "<title>perfvet fleet report</title>\n<style>\n");
	g_string_append(page->html, markup_style);
	markup_add(page,
		   "</style></head><body>\n<header><h1>perfvet fleet report</h1>\n"
		   "<p class=\"soft\">%s</p></header>\n<main>\n",
		   wording_scope(page->strings, page->report));
	if (assumed)
		markup_add(page, "<p class=\"soft\">%s</p>\n", assumed);
	if (gaps)
		markup_add(page, "<p class=\"gaps\">%s</p>\n", gaps);
}

char *page_render(json_object *report, size_t top)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	struct markup page = { g_string_new(NULL), strings, report, top };
	const bool any = entry_count(report, "recordings") > 0;

	add_head(&page);
	if (any) {
		page_add_drop_alerts(&page);
		add_tiles(&page);
		chart_statuses(&page);
		page_add_quality(&page);
		if (tree_length(report, "checks") > 0 ||
		    json_object_object_length(tree_get(report, "quality")) > 0)
			chart_heat_map(&page);
		add_checks(&page, "Worst checks", "checks");
		if (tree_length(report, "notes") > 0)
			add_checks(&page, "Notes", "notes");
	}
	add_silence(&page);
	if (any) {
		add_unchecked(&page);
		add_images(&page);
		add_densities(&page);
	}
	markup_add(&page,
		   "</main>\n<footer>%s Made by perfvet %s at %s UTC.</footer>\n</body></html>\n",
		   wording_entries(strings, report), entry_text(report, "version"),
		   wording_time(strings, report, "time"));
	return g_string_free(page.html, false);
}
