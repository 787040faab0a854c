#include "report/render/wording.h"

#include <perfvet/evidence.h>
#include <string.h>

#include "base/number.h"

#define HOSTS_NAMED 5
#define MEANS_SHOWN 7

const char *wording_printf(GStringChunk *strings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert(strings, text);
}

const char *wording_number(GStringChunk *strings, uint64_t number)
{
	return g_string_chunk_insert(strings, number_format(number).text);
}

const char *wording_count(GStringChunk *strings, uint64_t count, const char *noun)
{
	return wording_printf(strings, "%s %s%s", wording_number(strings, count), noun,
			      count == 1 ? "" : "s");
}

const char *wording_percent(GStringChunk *strings, uint64_t part, uint64_t whole)
{
	return g_string_chunk_insert(strings, percent_format(pv_percent(part, whole)).text);
}

const char *wording_time(GStringChunk *strings, json_object *object, const char *key)
{
	const char *time = entry_text(object, key);

	return wording_printf(strings, "%.10s %.5s", time, strchr(time, 'T') + 1);
}

const char *wording_span(GStringChunk *strings, uint64_t seconds)
{
	static const struct {
		const char *noun;
		uint64_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (seconds >= 2 * units[i].seconds || seconds == units[i].seconds)
			return wording_count(strings,
					     (seconds + units[i].seconds / 2) / units[i].seconds,
					     units[i].noun);
	return wording_count(strings, seconds, "second");
}

static const char *bound(GStringChunk *strings, json_object *report, const char *key)
{
	return entry_text(report, key) ? wording_printf(strings, " %s %s UTC", key,
							wording_time(strings, report, key))
				       : "";
}

static const char *conditions_of(GStringChunk *strings, json_object *report)
{
	const char *text = "";

	for (size_t i = 0; i < tree_length(report, "where"); i++)
		text = wording_printf(strings, "%s%s %s", text, i > 0 ? "," : ", where",
				      json_object_get_string(tree_at(report, "where", i)));
	return text;
}

const char *wording_scope(GStringChunk *strings, json_object *report)
{
	const uint64_t recordings = entry_count(report, "recordings");

	if (recordings == 0)
		return wording_printf(
			strings, "No recording was judged%s%s%s", bound(strings, report, "since"),
			bound(strings, report, "until"), conditions_of(strings, report));

	const char *first = wording_time(strings, report, "first");
	const char *last = wording_time(strings, report, "last");

	return wording_printf(
		strings, "%s from %s, judged %s UTC%s",
		wording_count(strings, recordings, "recording"),
		wording_count(strings, entry_count(report, "hosts"), "host"),
		g_str_equal(first, last) ? first : wording_printf(strings, "%s to %s", first, last),
		conditions_of(strings, report));
}

const char *wording_unchecked(GStringChunk *strings, json_object *report)
{
	json_object *unchecked = tree_get(report, "unchecked");
	json_object *verified = tree_get(unchecked, "mean_verified_percent");
	const uint64_t count = entry_count(unchecked, "recordings");
	const char *code = "";

	if (verified)
		code = wording_printf(
			strings,
			" On average, %s of a recording's code was compared with its binaries.",
			wording_percent(strings,
					tree_hundredths(unchecked, "mean_verified_percent"),
					100 * 100));
	if (count == 0)
		return wording_printf(strings, "Every check that applies ran on every recording.%s",
				      code);
	return wording_printf(strings, "%s (%s) %s not fully checked.%s",
			      wording_count(strings, count, "recording"),
			      wording_percent(strings, count, entry_count(report, "recordings")),
			      count == 1 ? "was" : "were", code);
}

const char *wording_no_silence(json_object *report)
{
	return entry_flag(report, "silence_known")
		       ? "None."
		       : "Unknown, since no host has recorded for long enough to have a usual gap.";
}

static const char *listed(GStringChunk *strings, const char *list, const char *item)
{
	return list ? wording_printf(strings, "%s; %s", list, item) : item;
}

const char *wording_entries(GStringChunk *strings, json_object *report)
{
	json_object *entries = tree_get(report, "entries");

	return wording_printf(
		strings, "Entries read: %s. Repeated or superseded: %s. Findings suppressed: %s.",
		wording_number(strings, entry_count(entries, "read")),
		wording_number(strings, entry_count(entries, "repeated")),
		wording_number(strings, entry_count(entries, "suppressed")));
}

const char *wording_assumed_hosts(GStringChunk *strings, json_object *report)
{
	const uint64_t count = entry_count(report, "host_assumed");

	if (count == 0)
		return NULL;
	return wording_printf(
		strings, "For %s with no host name, the host that judged %s is assumed.",
		wording_count(strings, count, "recording"), count == 1 ? "it" : "them");
}

const char *wording_gaps(GStringChunk *strings, json_object *report)
{
	static const char *const gaps[][2] = {
		{ "unreadable", "entries or files that could not be read" },
		{ "orphaned", "findings left out for want of their summary" },
		{ "lost", "findings that a summary counts but that are missing" },
	};
	const char *list = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
		const uint64_t count = entry_count(tree_get(report, "entries"), gaps[i][0]);

		if (count > 0)
			list = listed(strings, list,
				      wording_printf(strings, "%s: %s", gaps[i][1],
						     wording_number(strings, count)));
	}
	return list ? wording_printf(strings, "The input has gaps (%s).", list) : NULL;
}

static const char *percent_of(GStringChunk *strings, json_object *object)
{
	const struct rate rate = tree_rate(object);

	return wording_percent(strings, rate.failed, rate.examined);
}

static const char *fraction_of(GStringChunk *strings, json_object *object, const char *noun)
{
	const struct rate rate = tree_rate(object);

	return wording_printf(strings, "%s of %s", wording_number(strings, rate.failed),
			      wording_count(strings, rate.examined, noun));
}

const char *wording_rate(GStringChunk *strings, json_object *check)
{
	return wording_printf(strings, "%s (%s)", fraction_of(strings, check, "recording"),
			      percent_of(strings, check));
}

const char *wording_trend(GStringChunk *strings, json_object *check)
{
	json_object *trend = tree_get(check, "trend");
	const char *direction = entry_text(trend, "direction");

	if (!entry_text(trend, "changed_at"))
		return g_str_equal(direction, "steady") ? "no clear change"
							: "too short a time to tell";
	return wording_printf(strings, "%s: %s before %s UTC, %s since", direction,
			      percent_of(strings, tree_get(trend, "before")),
			      wording_time(strings, trend, "changed_at"),
			      percent_of(strings, tree_get(trend, "after")));
}

const char *wording_no_culprit(GStringChunk *strings, json_object *check)
{
	const struct rate rate = tree_rate(check);
	const uint64_t candidates = entry_count(check, "candidates");

	if (rate.failed == rate.examined)
		return "none, since no recording passed this check to compare with";
	if (candidates == 0)
		return "none; the recordings are too few or too much alike to compare";
	return wording_printf(strings,
			      "none; no attribute separates failing from passing recordings beyond "
			      "chance (%s tried)",
			      wording_count(strings, candidates, "value"));
}

const char *wording_culprit(GStringChunk *strings, json_object *culprit)
{
	const size_t count = tree_length(culprit, "values");
	const char *text = wording_printf(strings, "%s%s", entry_text(culprit, "attribute"),
					  count > 1 ? "s" : "");

	for (size_t i = 0; i < MIN(count, HOSTS_NAMED); i++)
		text = wording_printf(strings, "%s%s %s", text, i > 0 ? "," : "",
				      json_object_get_string(tree_at(culprit, "values", i)));
	if (count > HOSTS_NAMED)
		text = wording_printf(strings, "%s and %s more", text,
				      wording_number(strings, count - HOSTS_NAMED));
	return text;
}

const char *wording_side(GStringChunk *strings, json_object *side)
{
	json_object *hosts = tree_get(side, "hosts");
	const char *recordings = fraction_of(strings, side, "recording");

	if (tree_rate(hosts).examined == 0)
		return recordings;
	return wording_printf(strings, "%s, on %s", recordings,
			      fraction_of(strings, hosts, "host"));
}

const char *wording_alike(GStringChunk *strings, json_object *culprit)
{
	const char *list = NULL;

	for (size_t i = 0; i < tree_length(culprit, "alike"); i++) {
		json_object *alike = tree_at(culprit, "alike", i);

		list = listed(strings, list,
			      wording_printf(strings, "%s %s", entry_text(alike, "attribute"),
					     entry_text(alike, "value")));
	}
	return list ? wording_printf(strings, "fits as well: %s", list) : NULL;
}

const char *wording_share(enum share share)
{
	return share == SHARE_ROOTED ? "stacks rooted" : "samples named";
}

const char *wording_mean_percent(GStringChunk *strings, json_object *mean)
{
	if (entry_count(mean, "recordings") == 0)
		return "-";
	return wording_percent(strings, tree_hundredths(mean, "percent"), UINT64_C(100) * 100);
}

const char *wording_mean(GStringChunk *strings, json_object *mean)
{
	return wording_printf(strings, "%s on average in %s", wording_mean_percent(strings, mean),
			      wording_count(strings, entry_count(mean, "recordings"), "recording"));
}

const char *wording_means_over_time(GStringChunk *strings, json_object *report,
				    json_object *quality)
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
		text = wording_printf(strings, "%s%s ", text,
				      mean.count ? percent_format(mean_percent(mean)).text : "-");
	}
	return wording_printf(strings, "%s(%s each)", text,
			      wording_span(strings, joined * entry_count(report, "step_seconds")));
}

const char *wording_no_drop(json_object *quality)
{
	size_t steps = 0;

	for (size_t i = 0; i < tree_length(quality, "series"); i++)
		steps += entry_count(tree_at(quality, "series", i), "recordings") > 0;
	return steps > 1 ? "no clear drop" : "too short a time to see a drop";
}

const char *wording_drop_culprit(GStringChunk *strings, json_object *drop)
{
	const char *who =
		entry_text(drop, "attribute") ? wording_culprit(strings, drop) : "all recordings";
	json_object *since = tree_get(drop, "since");

	if (!since)
		return who;
	return wording_printf(strings, "%s, since %s %s", who, entry_text(since, "attribute"),
			      entry_text(since, "value"));
}

const char *wording_drop(GStringChunk *strings, json_object *drop)
{
	return wording_printf(strings, "fell from %s to %s, starting %s UTC",
			      wording_mean_percent(strings, tree_get(drop, "before")),
			      wording_mean_percent(strings, tree_get(drop, "after")),
			      wording_time(strings, drop, "changed_at"));
}

const char *wording_drop_extent(GStringChunk *strings, json_object *drop)
{
	const uint64_t hosts = entry_count(drop, "hosts");

	return wording_printf(
		strings, "%s before and %s after%s",
		wording_count(strings, entry_count(tree_get(drop, "before"), "recordings"),
			      "recording"),
		wording_number(strings, entry_count(tree_get(drop, "after"), "recordings")),
		hosts ? wording_printf(strings, ", on %s", wording_count(strings, hosts, "host"))
		      : "");
}

bool wording_is_note(json_object *check)
{
	return g_strcmp0(entry_text(check, "severity"), name_of(severity_names, PV_NOTE)) == 0;
}

const char *wording_reason(GStringChunk *strings, json_object *reason)
{
	const char *text = entry_text(reason, "reason"), *file = entry_text(reason, "file");

	return file ? wording_printf(strings, "%s (such as %s)", text, file) : text;
}

const char *wording_more(GStringChunk *strings, uint64_t count, size_t shown)
{
	if (count <= shown)
		return NULL;
	return wording_printf(strings, "and %s more; --top all shows them",
			      wording_number(strings, count - shown));
}

const char *wording_remedy(json_object *check, size_t index)
{
	const char *remedy = entry_text(tree_at(check, "causes", index), "remedy");
	const char *next = entry_text(tree_at(check, "causes", index + 1), "remedy");

	return index + 1 < WORDING_CAUSES_SHOWN && g_strcmp0(remedy, next) == 0 ? NULL : remedy;
}

const char *wording_density(GStringChunk *strings, json_object *build)
{
	const double density = json_object_get_double(tree_get(build, "density"));
	const double wanted = (double)entry_count(build, "wanted");

	if (density >= wanted)
		return wording_printf(strings, "%.0f of %.0f: enough", density, wanted);
	return wording_printf(strings, "%.3g of %.0f: needs %.1f times as many samples", density,
			      wanted, wanted / density);
}
