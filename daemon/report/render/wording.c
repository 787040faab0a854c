#include "report/render/wording.h"

#include <perfvet/evidence.h>
#include <string.h>

#include "base/format.h"

#define HOSTS_NAMED 5

const char *wording_printf(struct draft *draft, const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	return g_string_chunk_insert(draft->strings, text);
}

const char *wording_count(struct draft *draft, uint64_t count, const char *noun)
{
	return wording_printf(draft, "%s %s%s", number_format(count).text, noun,
			      count == 1 ? "" : "s");
}

const char *wording_percent(struct draft *draft, uint64_t part, uint64_t whole)
{
	return g_string_chunk_insert(draft->strings, percent_format(pv_percent(part, whole)).text);
}

const char *wording_time(struct draft *draft, json_object *object, const char *key)
{
	const char *time = entry_text(object, key);

	return wording_printf(draft, "%.10s %.5s", time, strchr(time, 'T') + 1);
}

const char *wording_span(struct draft *draft, uint64_t seconds)
{
	static const struct {
		const char *noun;
		uint64_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (seconds >= 2 * units[i].seconds || seconds == units[i].seconds)
			return wording_count(draft,
					     (seconds + units[i].seconds / 2) / units[i].seconds,
					     units[i].noun);
	return wording_count(draft, seconds, "second");
}

static const char *bound(struct draft *draft, const char *key)
{
	return entry_text(draft->report, key)
		       ? wording_printf(draft, " %s %s UTC", key,
					wording_time(draft, draft->report, key))
		       : "";
}

static const char *conditions_of(struct draft *draft)
{
	const char *text = "";

	FOR_EACH_ELEMENT (condition, tree_get(draft->report, "where"))
		text = wording_printf(draft, "%s%s %s", text, *text ? "," : ", where",
				      json_text(condition));
	return text;
}

const char *wording_scope(struct draft *draft)
{
	const uint64_t recordings = entry_count(draft->report, "recordings");

	if (recordings == 0)
		return wording_printf(draft, "No recording was judged%s%s%s", bound(draft, "since"),
				      bound(draft, "until"), conditions_of(draft));

	const char *first = wording_time(draft, draft->report, "first");
	const char *last = wording_time(draft, draft->report, "last");

	return wording_printf(
		draft, "%s from %s, judged %s UTC%s", wording_count(draft, recordings, "recording"),
		wording_count(draft, entry_count(draft->report, "hosts"), "host"),
		g_str_equal(first, last) ? first : wording_printf(draft, "%s to %s", first, last),
		conditions_of(draft));
}

const char *wording_listed(struct draft *draft, const char *list, const char *item)
{
	return list ? wording_printf(draft, "%s; %s", list, item) : item;
}

const char *wording_entries(struct draft *draft)
{
	json_object *entries = tree_get(draft->report, "entries");

	return wording_printf(
		draft, "Entries read: %s. Repeated or superseded: %s. Findings suppressed: %s.",
		number_format(entry_count(entries, "read")).text,
		number_format(entry_count(entries, "repeated")).text,
		number_format(entry_count(entries, "suppressed")).text);
}

const char *wording_assumed_hosts(struct draft *draft)
{
	const uint64_t count = entry_count(draft->report, "host_assumed");

	if (count == 0)
		return NULL;
	return wording_printf(draft,
			      "For %s with no host name, the host that judged %s is assumed.",
			      wording_count(draft, count, "recording"), count == 1 ? "it" : "them");
}

const char *wording_gaps(struct draft *draft)
{
	static const char *const gaps[][2] = {
		{ "unreadable", "entries or files that could not be read" },
		{ "orphaned", "findings left out for want of their summary" },
		{ "lost", "findings that a summary counts but that are missing" },
	};
	const char *list = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
		const uint64_t count = entry_count(tree_get(draft->report, "entries"), gaps[i][0]);

		if (count > 0)
			list = wording_listed(draft, list,
					      wording_printf(draft, "%s: %s", gaps[i][1],
							     number_format(count).text));
	}
	return list ? wording_printf(draft, "The input has gaps (%s).", list) : NULL;
}

const char *wording_rate_percent(struct draft *draft, json_object *rate)
{
	return wording_percent(draft, tree_rate(rate).failed, tree_rate(rate).examined);
}

const char *wording_fraction(struct draft *draft, json_object *rate, const char *noun)
{
	return wording_printf(draft, "%s of %s", number_format(tree_rate(rate).failed).text,
			      wording_count(draft, tree_rate(rate).examined, noun));
}

const char *wording_rate(struct draft *draft, json_object *rate)
{
	return wording_printf(draft, "%s (%s)", wording_fraction(draft, rate, "recording"),
			      wording_rate_percent(draft, rate));
}

const char *wording_culprit(struct draft *draft, json_object *culprit)
{
	const size_t count = tree_length(culprit, "values");
	const char *text = wording_printf(draft, "%s%s", entry_text(culprit, "attribute"),
					  count > 1 ? "s" : "");

	for (size_t i = 0; i < MIN(count, HOSTS_NAMED); i++)
		text = wording_printf(draft, "%s%s %s", text, i > 0 ? "," : "",
				      json_object_get_string(tree_at(culprit, "values", i)));
	if (count > HOSTS_NAMED)
		text = wording_printf(draft, "%s and %s more", text,
				      number_format(count - HOSTS_NAMED).text);
	return text;
}

const char *wording_unit(struct draft *draft)
{
	return tree_has_workloads(draft->report) ? "profile" : "recording";
}

const char *wording_share(enum share share)
{
	return share == SHARE_ROOTED ? "stacks rooted" : "samples named";
}

const char *wording_mean_percent(struct draft *draft, json_object *mean)
{
	if (entry_count(mean, "recordings") == 0)
		return "-";
	return wording_percent(draft, tree_hundredths(mean, "percent"), UINT64_C(100) * 100);
}

const char *wording_mean(struct draft *draft, json_object *mean)
{
	return wording_printf(
		draft, "%s on average in %s", wording_mean_percent(draft, mean),
		wording_count(draft, entry_count(mean, "recordings"), wording_unit(draft)));
}

const char *wording_drop_culprit(struct draft *draft, json_object *drop)
{
	const char *who =
		entry_text(drop, "attribute") ? wording_culprit(draft, drop) : "all recordings";
	json_object *since = tree_get(drop, "since");

	if (!since)
		return who;
	return wording_printf(draft, "%s, since %s %s", who, entry_text(since, "attribute"),
			      entry_text(since, "value"));
}

const char *wording_drop(struct draft *draft, json_object *drop)
{
	const char *rise = entry_text(drop, "rose_at")
				   ? wording_printf(draft, ", and rose again around %s",
						    wording_time(draft, drop, "rose_at"))
				   : "";

	return wording_printf(draft, "fell from %s to %s, starting %s UTC%s",
			      wording_mean_percent(draft, tree_get(drop, "before")),
			      wording_mean_percent(draft, tree_get(drop, "after")),
			      wording_time(draft, drop, "changed_at"), rise);
}

const char *wording_more(struct draft *draft, uint64_t count)
{
	if (count <= draft->top)
		return NULL;
	return wording_printf(draft, "and %s more; --top all shows them",
			      number_format(count - draft->top).text);
}
