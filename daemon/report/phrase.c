#include "report/phrase.h"

#include <inttypes.h>
#include <string.h>

#define HOSTS_NAMED 5

const char *phrase(GStringChunk *words, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert(words, text);
}

const char *phrase_number(GStringChunk *words, uint64_t number)
{
	if (number < 1000)
		return phrase(words, "%" PRIu64, number);
	return phrase(words, "%s,%03" PRIu64, phrase_number(words, number / 1000), number % 1000);
}

const char *phrase_count(GStringChunk *words, uint64_t count, const char *noun)
{
	return phrase(words, "%s %s%s", phrase_number(words, count), noun, count == 1 ? "" : "s");
}

const char *phrase_percent(GStringChunk *words, uint64_t part, uint64_t whole)
{
	if (part == 0 || part == whole)
		return part == 0 ? "0%" : "100%";

	const double percent = 100.0 * (double)part / (double)whole;

	if (percent < 0.05 || percent >= 99.95)
		return percent < 1 ? "<0.1%" : ">99.9%";
	return phrase(words, "%.1f%%", percent);
}

const char *phrase_time(GStringChunk *words, json_object *object, const char *key)
{
	const char *time = entry_text(object, key);

	return phrase(words, "%.10s %.5s", time, strchr(time, 'T') + 1);
}

const char *phrase_span(GStringChunk *words, uint64_t seconds)
{
	static const struct {
		const char *noun;
		uint64_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (seconds >= 2 * units[i].seconds || seconds == units[i].seconds)
			return phrase_count(words,
					    (seconds + units[i].seconds / 2) / units[i].seconds,
					    units[i].noun);
	return phrase_count(words, seconds, "second");
}

static const char *bound(GStringChunk *words, json_object *report, const char *key)
{
	return entry_text(report, key)
		       ? phrase(words, " %s %s UTC", key, phrase_time(words, report, key))
		       : "";
}

const char *phrase_scope(GStringChunk *words, json_object *report)
{
	const uint64_t recordings = entry_count(report, "recordings");

	if (recordings == 0)
		return phrase(words, "No recording was judged%s%s", bound(words, report, "since"),
			      bound(words, report, "until"));

	const char *first = phrase_time(words, report, "first");
	const char *last = phrase_time(words, report, "last");

	return phrase(words, "%s from %s, judged %s UTC",
		      phrase_count(words, recordings, "recording"),
		      phrase_count(words, entry_count(report, "hosts"), "host"),
		      g_str_equal(first, last) ? first : phrase(words, "%s to %s", first, last));
}

const char *phrase_unchecked(GStringChunk *words, json_object *report)
{
	json_object *unchecked = tree_get(report, "unchecked");
	json_object *verified = tree_get(unchecked, "mean_verified_percent");
	const uint64_t count = entry_count(unchecked, "recordings");
	const char *code = "";

	if (verified)
		code = phrase(
			words,
			" On average, %s of a recording's code was compared with its "
			"binaries.",
			phrase_percent(words,
				       (uint64_t)(json_object_get_double(verified) * 100 + .5),
				       100 * 100));
	if (count == 0)
		return phrase(words, "Every check that applies ran on every recording.%s", code);
	return phrase(words, "%s (%s) %s not fully checked.%s",
		      phrase_count(words, count, "recording"),
		      phrase_percent(words, count, entry_count(report, "recordings")),
		      count == 1 ? "was" : "were", code);
}

const char *phrase_no_silence(json_object *report)
{
	return entry_flag(report, "silence_known")
		       ? "None."
		       : "Unknown, since no host has recorded for long enough to have a habit.";
}

static const char *listed(GStringChunk *words, const char *list, const char *item)
{
	return list ? phrase(words, "%s; %s", list, item) : item;
}

const char *phrase_entries(GStringChunk *words, json_object *report)
{
	json_object *entries = tree_get(report, "entries");

	return phrase(words,
		      "Entries read: %s. Repeated or superseded: %s. Findings suppressed: %s.",
		      phrase_number(words, entry_count(entries, "read")),
		      phrase_number(words, entry_count(entries, "repeated")),
		      phrase_number(words, entry_count(entries, "suppressed")));
}

const char *phrase_gaps(GStringChunk *words, json_object *report)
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
			list = listed(
				words, list,
				phrase(words, "%s: %s", gaps[i][1], phrase_number(words, count)));
	}
	return list ? phrase(words, "The input has gaps (%s).", list) : NULL;
}

static const char *percent_of(GStringChunk *words, json_object *object)
{
	const struct rate rate = tree_rate(object);

	return phrase_percent(words, rate.failed, rate.examined);
}

static const char *fraction_of(GStringChunk *words, json_object *object, const char *noun)
{
	const struct rate rate = tree_rate(object);

	return phrase(words, "%s of %s", phrase_number(words, rate.failed),
		      phrase_count(words, rate.examined, noun));
}

const char *phrase_rate(GStringChunk *words, json_object *check)
{
	return phrase(words, "%s (%s)", fraction_of(words, check, "recording"),
		      percent_of(words, check));
}

const char *phrase_trend(GStringChunk *words, json_object *check)
{
	json_object *trend = tree_get(check, "trend");
	const char *direction = entry_text(trend, "direction");

	if (!entry_text(trend, "changed_at"))
		return g_str_equal(direction, "steady") ? "no clear change"
							: "too short a time to tell";
	return phrase(words, "%s: %s before %s UTC, %s since", direction,
		      percent_of(words, tree_get(trend, "before")),
		      phrase_time(words, trend, "changed_at"),
		      percent_of(words, tree_get(trend, "after")));
}

const char *phrase_no_culprit(GStringChunk *words, json_object *check)
{
	const struct rate rate = tree_rate(check);
	const uint64_t candidates = entry_count(check, "candidates");

	if (rate.failed == rate.examined)
		return "none, since no recording passed this check to compare with";
	if (candidates == 0)
		return "none; the recordings are too few or too much alike to compare";
	return phrase(words,
		      "none; no attribute separates failing from passing recordings beyond chance "
		      "(%s tried)",
		      phrase_count(words, candidates, "value"));
}

const char *phrase_culprit(GStringChunk *words, json_object *culprit)
{
	const size_t count = tree_length(culprit, "values");
	const char *text =
		phrase(words, "%s%s", entry_text(culprit, "attribute"), count > 1 ? "s" : "");

	for (size_t i = 0; i < MIN(count, HOSTS_NAMED); i++)
		text = phrase(words, "%s%s %s", text, i > 0 ? "," : "",
			      json_object_get_string(tree_at(culprit, "values", i)));
	if (count > HOSTS_NAMED)
		text = phrase(words, "%s and %s more", text,
			      phrase_number(words, count - HOSTS_NAMED));
	return text;
}

const char *phrase_side(GStringChunk *words, json_object *side)
{
	json_object *hosts = tree_get(side, "hosts");
	const char *recordings = fraction_of(words, side, "recording");

	if (tree_rate(hosts).examined == 0)
		return recordings;
	return phrase(words, "%s, on %s", recordings, fraction_of(words, hosts, "host"));
}

const char *phrase_alike(GStringChunk *words, json_object *culprit)
{
	const char *list = NULL;

	for (size_t i = 0; i < tree_length(culprit, "alike"); i++) {
		json_object *alike = tree_at(culprit, "alike", i);

		list = listed(words, list,
			      phrase(words, "%s %s", entry_text(alike, "attribute"),
				     entry_text(alike, "value")));
	}
	return list ? phrase(words, "fits as well: %s", list) : NULL;
}

const char *phrase_reason(GStringChunk *words, json_object *reason)
{
	const char *text = entry_text(reason, "reason"), *file = entry_text(reason, "file");

	return file ? phrase(words, "%s (such as %s)", text, file) : text;
}

const char *phrase_more(GStringChunk *words, uint64_t count, size_t shown)
{
	if (count <= shown)
		return NULL;
	return phrase(words, "and %s more; --top all shows them",
		      phrase_number(words, count - shown));
}

const char *phrase_remedy(json_object *check, size_t index)
{
	const char *remedy = entry_text(tree_at(check, "causes", index), "remedy");
	const char *next = entry_text(tree_at(check, "causes", index + 1), "remedy");

	return index + 1 < PHRASE_CAUSES_SHOWN && g_strcmp0(remedy, next) == 0 ? NULL : remedy;
}
