#include "report/render/outline.h"

#include "report/render/chart.h"

#define CAUSES_SHOWN 3
#define MEANS_SHOWN 7

static void add_detail(struct draft *draft, const char *label, const char *text)
{
	draft->form->detail(draft, (struct detail){ .label = label, .text = text });
}

static const char *alike_of(struct draft *draft, json_object *culprit)
{
	const char *list = NULL;

	FOR_EACH_ELEMENT (alike, tree_get(culprit, "alike"))
		list = wording_listed(draft, list,
				      wording_printf(draft, "%s %s", entry_text(alike, "attribute"),
						     entry_text(alike, "value")));
	return list ? wording_printf(draft, "fits as well: %s", list) : NULL;
}

static const char *means_over_time(struct draft *draft, json_object *quality)
{
	const size_t count = tree_length(quality, "series");
	const size_t joined = (count + MEANS_SHOWN - 1) / MEANS_SHOWN;
	const char *text = "";

	if (count < 2)
		return NULL;
	for (size_t start = 0; start < count; start += joined) {
		struct mean mean = { 0 };

		for (size_t i = start; i < start + joined; i++) {
			json_object *step = tree_at(quality, "series", i);
			const uint64_t recordings = entry_count(step, "recordings");

			mean_add(&mean,
				 (struct mean){ tree_hundredths(step, "percent") * recordings,
						recordings });
		}
		text = wording_printf(draft, "%s%s ", text,
				      mean.count ? percent_format(mean_percent(mean)).text : "-");
	}
	return wording_printf(
		draft, "%s(%s each)", text,
		wording_span(draft, joined * entry_count(draft->report, "step_seconds")));
}

static const char *mean_and_outlook(struct draft *draft, json_object *quality)
{
	size_t steps = 0;

	FOR_EACH_ELEMENT (step, tree_get(quality, "series"))
		steps += entry_count(step, "recordings") > 0;
	return wording_printf(draft, "%s%s", wording_mean(draft, quality),
			      tree_length(quality, "drops") > 0 ? ""
			      : steps > 1			? "; no clear drop"
					  : "; too short a time to see a drop");
}

static const char *extent_of(struct draft *draft, json_object *drop)
{
	const uint64_t hosts = entry_count(drop, "hosts");

	return wording_printf(
		draft, "%s before and %s after%s",
		wording_count(draft, entry_count(tree_get(drop, "before"), "recordings"),
			      wording_unit(draft)),
		number_format(entry_count(tree_get(drop, "after"), "recordings")).text,
		hosts ? wording_printf(draft, ", on %s", wording_count(draft, hosts, "host")) : "");
}

static void add_share(struct draft *draft, enum share share, json_object *quality)
{
	const struct form *form = draft->form;
	const size_t count = tree_length(quality, "drops");

	form->item(draft, wording_share(share), "level", mean_and_outlook(draft, quality));
	form->detail(draft, (struct detail){ "trend", NULL, means_over_time(draft, quality),
					     chart_share, quality });
	FOR_EACH_SHOWN (drop, draft, tree_get(quality, "drops")) {
		form->detail(draft, (struct detail){ .label = "drop",
						     .name = wording_drop_culprit(draft, drop),
						     .text = wording_drop(draft, drop) });
		form->detail(draft, (struct detail){ "", NULL, means_over_time(draft, drop),
						     chart_share, drop });
		add_detail(draft, "", extent_of(draft, drop));
		add_detail(draft, "", alike_of(draft, drop));
	}
	add_detail(draft, "", wording_more(draft, count));
	if (count > 0 && entry_count(tree_get(quality, "others"), "recordings") > 0)
		add_detail(draft, "others", wording_mean(draft, tree_get(quality, "others")));
}

static void add_quality(struct draft *draft)
{
	if (json_object_object_length(tree_get(draft->report, "quality")) == 0)
		return;
	draft->form->section(draft, "quality", "Profile quality");
	draft->form->paragraph(
		draft,
		wording_printf(draft,
			       "A stack is rooted if it reaches main or its thread's start.%s",
			       tree_has_workloads(draft->report)
				       ? " A profile is one workload in one recording."
				       : ""));
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (tree_quality(draft->report, share))
			add_share(draft, share, tree_quality(draft->report, share));
}

static const char *trend_of(struct draft *draft, json_object *check)
{
	json_object *trend = tree_get(check, "trend");
	const char *direction = entry_text(trend, "direction");

	if (!entry_text(trend, "changed_at"))
		return g_str_equal(direction, "steady") ? "no clear change"
							: "too short a time to tell";
	return wording_printf(draft, "%s: %s before %s UTC, %s since", direction,
			      wording_rate_percent(draft, tree_get(trend, "before")),
			      wording_time(draft, trend, "changed_at"),
			      wording_rate_percent(draft, tree_get(trend, "after")));
}

static const char *why_no_culprit(struct draft *draft, json_object *check)
{
	const struct rate rate = tree_rate(tree_get(check, "others"));
	const uint64_t candidates = entry_count(check, "candidates");

	if (rate.failed == rate.examined)
		return "none, since no recording passed this check to compare with";
	if (candidates == 0)
		return "none; the recordings are too few or too much alike to compare";
	return wording_printf(draft,
			      "none; no attribute separates failing from passing recordings beyond "
			      "chance (%s tried)",
			      wording_count(draft, candidates, "value"));
}

static void add_side(struct draft *draft, json_object *check, json_object *side, const char *verb)
{
	const char *unit = entry_flag(check, "by_workload") ? wording_unit(draft) : "recording";
	const char *name = entry_text(side, "attribute") ? wording_culprit(draft, side) : NULL;
	const bool has_hosts = tree_rate(tree_get(side, "hosts")).examined > 0;
	const char *text = wording_printf(
		draft, "%s %s (%s%s%s)", wording_rate_percent(draft, side), verb,
		wording_fraction(draft, side, unit), has_hosts ? ", on " : "",
		has_hosts ? wording_fraction(draft, tree_get(side, "hosts"), "host") : "");

	draft->form->detail(draft, (struct detail){ name ? "culprit" : "others", name, text,
						    chart_rate, side });
	add_detail(draft, "", alike_of(draft, side));
}

static void add_causes(struct draft *draft, json_object *check)
{
	for (size_t i = 0; i < MIN(tree_length(check, "causes"), CAUSES_SHOWN); i++) {
		json_object *cause = tree_at(check, "causes", i);
		const char *workload = entry_text(cause, "workload"),
			   *remedy = entry_text(cause, "remedy");
		const char *next = entry_text(tree_at(check, "causes", i + 1), "remedy");

		if (entry_text(cause, "message"))
			add_detail(draft, "example",
				   wording_printf(draft, "%s%s%s: %s",
						  entry_text(cause, "file") ?: "-",
						  workload ? ", " : "", workload ?: "",
						  entry_text(cause, "message")));
		if (i + 1 == CAUSES_SHOWN || g_strcmp0(remedy, next) != 0)
			add_detail(draft, "remedy", remedy);
	}
}

static void add_checks(struct draft *draft, bool are_notes)
{
	const char *key = are_notes ? "notes" : "checks", *verb = are_notes ? "have it" : "fail";
	const size_t count = tree_length(draft->report, key);

	draft->form->section(draft, key, are_notes ? "Notes" : "Worst checks");
	FOR_EACH_SHOWN (check, draft, tree_get(draft->report, key)) {
		const char *severity = entry_text(check, "severity") ?: "failed";

		draft->form->item(
			draft, entry_text(check, "check"), severity,
			wording_printf(draft, "%s in %s", severity, wording_rate(draft, check)));
		FOR_EACH_ELEMENT (culprit, tree_get(check, "culprits"))
			add_side(draft, check, culprit, verb);
		if (tree_length(check, "culprits") > 0)
			add_side(draft, check, tree_get(check, "others"), verb);
		else if (!are_notes)
			add_detail(draft, "culprit", why_no_culprit(draft, check));
		draft->form->detail(draft,
				    (struct detail){ "trend", NULL, trend_of(draft, check),
						     chart_trend, tree_get(check, "trend") });
		add_causes(draft, check);
	}
	draft->form->paragraph(draft, count ? wording_more(draft, count) : "No check failed.");
}

static void add_silence(struct draft *draft)
{
	const size_t count = tree_length(draft->report, "silent_hosts");
	const char *none = entry_flag(draft->report, "silence_known")
				   ? "None."
				   : "Unknown, since no host has recorded for long enough "
				     "to have a usual gap.";

	draft->form->section(draft, "silent",
			     wording_printf(draft, "Silent hosts, as of %s UTC",
					    wording_time(draft, draft->report, "as_of")));
	FOR_EACH_SHOWN (host, draft, tree_get(draft->report, "silent_hosts")) {
		const uint64_t gap = entry_count(host, "usual_gap_seconds");

		draft->form->paragraph(
			draft,
			wording_printf(draft, "%s: nothing for %s, since %s%s%s",
				       entry_text(host, "host"),
				       wording_span(draft, entry_count(host, "silent_seconds")),
				       wording_time(draft, host, "last_seen"),
				       gap ? "; its usual gap is " : "",
				       gap ? wording_span(draft, gap) : ""));
	}
	draft->form->paragraph(draft, count ? wording_more(draft, count) : none);
}

static const char *unchecked_lead(struct draft *draft, json_object *unchecked)
{
	const uint64_t count = entry_count(unchecked, "recordings");
	const char *code = "";

	if (tree_get(unchecked, "mean_verified_percent"))
		code = wording_printf(
			draft,
			" On average, %s of a recording's code was compared with its binaries.",
			wording_percent(draft, tree_hundredths(unchecked, "mean_verified_percent"),
					UINT64_C(100) * 100));
	if (count == 0)
		return wording_printf(draft, "Every check that applies ran on every recording.%s",
				      code);
	return wording_printf(
		draft, "%s (%s) %s not fully checked.%s", wording_count(draft, count, "recording"),
		wording_percent(draft, count, entry_count(draft->report, "recordings")),
		count == 1 ? "was" : "were", code);
}

static void add_unchecked(struct draft *draft, json_object *unchecked)
{
	draft->form->section(draft, "unchecked", "Unchecked");
	draft->form->paragraph(draft, unchecked_lead(draft, unchecked));
	FOR_EACH_SHOWN (reason, draft, tree_get(unchecked, "reasons")) {
		const char *file = entry_text(reason, "file");

		draft->form->row(
			draft, entry_count(reason, "recordings"),
			wording_printf(draft, "%s: %s%s",
				       entry_text(reason, "check") ?: "not judged",
				       entry_text(reason, "reason"),
				       file ? wording_printf(draft, " (such as %s)", file) : ""));
	}
	draft->form->paragraph(draft, wording_more(draft, tree_length(unchecked, "reasons")));
}

static const char *density_of(struct draft *draft, json_object *build)
{
	const double density = json_object_get_double(tree_get(build, "density"));
	const double wanted = (double)entry_count(build, "wanted");

	if (density >= wanted)
		return wanted > 0
			       ? wording_printf(draft, " has %.0f of %.0f: enough", density, wanted)
			       : "";
	return wording_printf(draft, " has %.3g of %.0f: needs %.1f times as many samples", density,
			      wanted, wanted / density);
}

static void add_builds(struct draft *draft, const char *heading, const char *key, uint64_t count)
{
	if (count > 0)
		draft->form->section(draft, key, heading);
	FOR_EACH_SHOWN (build, draft, tree_get(draft->report, key))
		draft->form->row(draft, entry_count(build, "recordings"),
				 wording_printf(draft, "%s %s%s", entry_text(build, "build_id"),
						entry_text(build, "path") ?: "",
						density_of(draft, build)));
	draft->form->paragraph(draft, wording_more(draft, count));
}

void outline_write(struct draft *draft)
{
	json_object *report = draft->report;
	const uint64_t missing = entry_count(report, "missing_image_count");

	if (entry_count(report, "recordings") == 0) {
		if (tree_length(report, "silent_hosts") > 0)
			add_silence(draft);
		return;
	}
	add_quality(draft);
	add_checks(draft, false);
	if (tree_length(report, "notes") > 0)
		add_checks(draft, true);
	add_silence(draft);
	add_unchecked(draft, tree_get(report, "unchecked"));
	add_builds(draft, "Missing binaries", "missing_images", missing);
	if (missing > 0)
		draft->form->paragraph(
			draft,
			wording_printf(draft,
				       "`perfvet report --missing-images` lists %s to fetch.",
				       wording_count(draft, missing, "build-id")));
	add_builds(draft, "Profile density by build", "densities",
		   entry_count(report, "density_count"));
}
