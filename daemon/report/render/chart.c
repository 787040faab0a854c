#include "report/render/chart.h"

/* So that a short period is drawn as a few bars, and not as one slab. */
#define FEWEST_SLOTS 12

/* From the axis up: what needs attention is the easiest to compare. */
static const int stacking[] = { STATUS_FAILED, STATUS_BAD, STATUS_SUSPECT, STATUS_UNVERIFIED,
				STATUS_CLEAN };

static const struct shade {
	double from_percent;
	const char *label;
} shades[] = {
	{ 0, "none" },	    { 0, "under 2%" },	{ 2, "from 2%" },
	{ 10, "from 10%" }, { 30, "from 30%" }, { 60, "from 60%" },
};

static uint64_t total_of(json_object *step)
{
	uint64_t total = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(stacking); i++)
		total += tree_status(step, stacking[i]);
	return total;
}

/* An even, round number, since the scale is also marked at its half. */
static uint64_t round_up(uint64_t highest)
{
	static const unsigned multiples[] = { 2, 4, 6, 8, 10, 12, 16 };

	for (uint64_t power = 1;; power *= 10)
		for (size_t i = 0; i < G_N_ELEMENTS(multiples); i++)
			if (multiples[i] * power >= highest)
				return multiples[i] * power;
}

static const char *step_time(struct draft *page, size_t step)
{
	return wording_time(page, tree_at(page->report, "timeline", step), "start");
}

static void add_bar(struct draft *page, json_object *step, uint64_t ceiling)
{
	markup_add(page, "<div title=\"%s UTC", wording_time(page, step, "start"));
	for (const struct name *status = status_names; status->name; status++)
		markup_add(page, ", %s %s", number_format(tree_status(step, status->value)).text,
			   status->name);
	markup_add(page, "\">");
	for (size_t i = 0; i < G_N_ELEMENTS(stacking); i++)
		if (tree_status(step, stacking[i]) > 0)
			markup_add(page, "<i class=\"%s\" style=\"height:%.2f%%\"></i>",
				   name_of(status_names, stacking[i]),
				   100.0 * (double)tree_status(step, stacking[i]) /
					   (double)ceiling);
	markup_add(page, "</div>\n");
}

static void start_chart(struct draft *page, const char *top, const char *half, const char *label)
{
	markup_add(page,
		   "<div class=\"chart %s\"><div class=\"scale\"><span>%s</span><span>%s</span>"
		   "<span>0</span></div>\n"
		   "<div class=\"bars\" role=\"img\" aria-label=\"%s over time\">\n",
		   label, top, half, label);
}

static void end_chart(struct draft *page, size_t count)
{
	for (size_t slot = count; slot < FEWEST_SLOTS; slot++)
		markup_add(page, "<div></div>");
	markup_add(page, "</div>\n<div class=\"dates\"><span>%s</span>", step_time(page, 0));
	if (count >= FEWEST_SLOTS)
		markup_add(page, "<span class=\"middle\">%s</span><span>%s</span>",
			   step_time(page, count / 2), step_time(page, count - 1));
	markup_add(page, "</div></div>\n");
}

static void add_figures(struct draft *page)
{
	markup_add(page, "<details><summary>The figures</summary><div class=\"scroll\"><table>"
			 "<thead><tr><th>From (UTC)</th>");
	for (const struct name *status = status_names; status->name; status++)
		markup_add(page, "<th class=\"n\">%s</th>", status->name);
	markup_add(page, "</tr></thead><tbody>\n");
	FOR_EACH_ELEMENT (step, tree_get(page->report, "timeline")) {
		markup_add(page, "<tr><td>%s</td>", wording_time(page, step, "start"));
		for (const struct name *status = status_names; status->name; status++)
			markup_add(page, "<td class=\"n\">%s</td>",
				   number_format(tree_status(step, status->value)).text);
		markup_add(page, "</tr>\n");
	}
	markup_add(page, "</tbody></table></div></details>\n");
}

void chart_statuses(struct draft *page)
{
	json_object *timeline = tree_get(page->report, "timeline");
	uint64_t ceiling = 0;

	FOR_EACH_ELEMENT (step, timeline)
		ceiling = MAX(ceiling, round_up(total_of(step)));

	markup_add(page,
		   "<section id=\"timeline\"><h2>Status over time</h2>\n"
		   "<p class=\"soft\">Recordings judged. Each bar is %s; times are UTC.</p>\n",
		   wording_span(page, entry_count(page->report, "step_seconds")));
	start_chart(page, number_format(ceiling).text, number_format(ceiling / 2).text, "status");
	FOR_EACH_ELEMENT (step, timeline)
		add_bar(page, step, ceiling);
	end_chart(page, element_count(timeline));
	markup_add(page, "<div class=\"legend\">");
	for (const struct name *status = status_names; status->name; status++)
		markup_add(page, "<span class=\"key %s\">%s</span>", status->name, status->name);
	markup_add(page, "</div>\n");
	add_figures(page);
	markup_add(page, "</section>\n");
}

void chart_share(struct draft *page, json_object *object)
{
	const size_t count = tree_length(object, "series");
	const char *changed_at = entry_text(object, "changed_at");
	const char *rose_at = entry_text(object, "rose_at");

	start_chart(page, "100%", "50%", changed_at ? "drop" : "mean");
	for (size_t i = 0; i < count; i++) {
		json_object *step = tree_at(object, "series", i);
		const char *start = entry_text(tree_at(page->report, "timeline", i), "start");
		const char *end = entry_text(tree_at(page->report, "timeline", i + 1), "start");
		/* Times in RFC 3339 sort as text. */
		const bool dropped = changed_at && (!end || g_strcmp0(end, changed_at) > 0) &&
				     (!rose_at || g_strcmp0(start, rose_at) < 0);

		if (entry_count(step, "recordings") == 0) {
			markup_add(page, "<div></div>\n");
			continue;
		}
		markup_add(page,
			   "<div title=\"%s UTC: %s\"><i class=\"%s\" "
			   "style=\"height:%.1f%%\"></i></div>\n",
			   step_time(page, i), wording_mean(page, step),
			   dropped ? "dropped" : "level",
			   json_object_get_double(tree_get(step, "percent")));
	}
	end_chart(page, count);
}

void chart_trend(struct draft *page, json_object *trend)
{
	const size_t count = tree_length(trend, "series");
	struct rate peak = { 0 };

	FOR_EACH_ELEMENT (step, tree_get(trend, "series"))
		if (rate_share(tree_rate(step)) > rate_share(peak))
			peak = tree_rate(step);

	if (count < 2)
		return;
	start_chart(page, wording_percent(page, peak.failed, peak.examined), "", "rate");
	FOR_EACH_ELEMENT (step, tree_get(trend, "series")) {
		markup_add(page, "<div title=\"%s UTC: %s\">", step_time(page, step_at),
			   wording_rate(page, step));
		if (tree_rate(step).failed > 0)
			markup_add(page, "<i style=\"height:%.1f%%\"></i>",
				   100 * rate_share(tree_rate(step)) / rate_share(peak));
		markup_add(page, "</div>");
	}
	end_chart(page, count);
}

void chart_rate(struct draft *page, json_object *rate)
{
	markup_add(page, "<div class=\"meter\"><i style=\"width:%.1f%%\"></i></div>",
		   100 * rate_share(tree_rate(rate)));
}

static void add_cell(struct draft *page, json_object *cell)
{
	const struct rate rate = tree_rate(cell);
	size_t shade = 0;

	if (rate.examined == 0) {
		markup_add(page, "<td class=\"cell soft\" title=\"not examined\">&ndash;</td>");
		return;
	}
	while (rate.failed > 0 && shade + 1 < G_N_ELEMENTS(shades) &&
	       100 * (double)rate.failed >= shades[shade + 1].from_percent * (double)rate.examined)
		shade++;
	markup_add(page, "<td class=\"cell h%zu\" title=\"%s\">%s</td>", shade,
		   wording_rate(page, cell), wording_rate_percent(page, cell));
}

static void add_heat_row(struct draft *page, json_object *group)
{
	markup_add(page, "<tr><th scope=\"row\">%s</th><td class=\"n\">%s</td>",
		   entry_text(group, "value") ?: "(unknown)",
		   number_format(entry_count(group, "recordings")).text);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (tree_quality(page->report, share))
			markup_add(page, "<td class=\"n\">%s</td>",
				   wording_mean_percent(page, tree_quality(group, share)));
	FOR_EACH_SHOWN (check, page, tree_get(page->report, "checks"))
		add_cell(page, tree_get(tree_get(group, "checks"), entry_text(check, "check")));
	markup_add(page, "</tr>\n");
}

static void add_heat_legend(struct draft *page)
{
	markup_add(page, "<div class=\"legend\">");
	for (size_t i = 0; i < G_N_ELEMENTS(shades); i++)
		markup_add(page, "<span class=\"swatch h%zu\">%s</span>", i, shades[i].label);
	markup_add(page, "<span class=\"soft\">&ndash; not examined</span></div>");
}

void chart_heat_map(struct draft *page)
{
	json_object *report = page->report;
	const bool any_failed = tree_length(report, "checks") > 0;
	const char *by = entry_text(report, "by");

	markup_add(page,
		   "<section id=\"heat-map\"><h2>By %s</h2>\n<p class=\"soft\">%s</p>\n"
		   "<div class=\"scroll\"><table class=\"heat\"><thead><tr><th>%s</th>"
		   "<th class=\"n\">Recordings</th>",
		   by,
		   any_failed ? "Under each check is the share that failed it, of the recordings "
				"that it examined."
			      : "No check failed.",
		   by);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (tree_quality(report, share))
			markup_add(page, "<th class=\"n mean\" scope=\"col\">%s</th>",
				   wording_share(share));
	FOR_EACH_SHOWN (check, page, tree_get(report, "checks"))
		markup_add(page, "<th class=\"cell\" scope=\"col\">%s</th>",
			   entry_text(check, "check"));
	markup_add(page, "</tr></thead><tbody>\n");
	FOR_EACH_SHOWN (group, page, tree_get(report, "groups"))
		add_heat_row(page, group);
	markup_add(page, "</tbody></table></div>\n");
	markup_add(page, "<p>%s</p>\n",
		   wording_more(page, entry_count(report, "group_count")) ?: "");
	if (any_failed)
		add_heat_legend(page);
	markup_add(page, "</section>\n");
}
