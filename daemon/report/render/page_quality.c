#include "report/render/page_quality.h"

#include "report/render/chart.h"

void page_add_drop_alerts(struct markup *page)
{
	for (enum share share = 0; share < SHARE_COUNT; share++) {
		json_object *quality = quality_in(page->report, share);

		for (size_t i = 0; i < MIN(tree_length(quality, "drops"), page->top); i++) {
			json_object *drop = tree_at(quality, "drops", i);

			markup_add(page, "<p class=\"alert\"><b>%s</b>: the share of %s %s.</p>\n",
				   wording_drop_culprit(page->strings, drop), wording_share(share),
				   wording_drop(page->strings, drop));
		}
	}
}

static void add_drop(struct markup *page, enum share share, json_object *drop)
{
	GStringChunk *strings = page->strings;
	const char *alike = wording_alike(strings, drop);

	markup_add(page,
		   "<div class=\"drop\"><p>Drop: <b class=\"culprit\">%s</b></p>\n"
		   "<p>Its share %s.</p>\n<p class=\"soft\"><small>%s%s%s</small></p>\n",
		   wording_drop_culprit(strings, drop), wording_drop(strings, drop),
		   wording_drop_extent(strings, drop), alike ? "; " : "", alike ?: "");
	chart_share(page, share, drop);
	markup_add(page, "</div>\n");
}

static void add_share(struct markup *page, enum share share, json_object *quality)
{
	const size_t count = tree_length(quality, "drops");

	markup_add(page, "<article class=\"share\"><h3>%s</h3>\n<p>%s%s</p>\n",
		   wording_share(share), wording_mean(page->strings, quality),
		   count == 0 ? wording_printf(page->strings, "; %s", wording_no_drop(quality))
			      : "");
	chart_share(page, share, quality);
	for (size_t i = 0; i < MIN(count, page->top); i++)
		add_drop(page, share, tree_at(quality, "drops", i));
	markup_add_more(page, count);
	markup_add(page, "</article>\n");
}

void page_add_quality(struct markup *page)
{
	if (json_object_object_length(tree_get(page->report, "quality")) == 0)
		return;

	markup_add(page,
		   "<section id=\"quality\"><h2>Profile quality</h2>\n<p class=\"soft\">A stack is "
		   "rooted if it reaches main or its thread's start. Each bar is the mean over %s; "
		   "times are UTC.</p>\n<div class=\"shares\">\n",
		   wording_span(page->strings, entry_count(page->report, "step_seconds")));
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (quality_in(page->report, share))
			add_share(page, share, quality_in(page->report, share));
	markup_add(page, "</div></section>\n");
}
