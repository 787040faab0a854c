#include "report/stats/report.h"

#include "base/escape.h"
#include "report/stats/density_sums.h"
#include "report/stats/failing_checks.h"
#include "report/stats/groups.h"
#include "report/stats/quality.h"
#include "report/stats/silence.h"
#include "report/stats/unchecked.h"

static void describe_entries(const struct fleet *fleet, json_object *object)
{
	uint64_t suppressed = 0;

	for (size_t i = 0; i < fleet->recordings->len; i++)
		suppressed += ((const struct recording *)fleet->recordings->pdata[i])->suppressed;
	encode_count(object, "read", fleet->entries.read);
	encode_count(object, "repeated", fleet->entries.repeated);
	encode_count(object, "unreadable", fleet->entries.unreadable);
	encode_count(object, "orphaned", fleet->entries.orphaned);
	encode_count(object, "lost", fleet->entries.lost);
	encode_count(object, "suppressed", suppressed);
}

static uint64_t count_assumed_hosts(const struct fleet *fleet)
{
	uint64_t count = 0;

	for (size_t i = 0; i < fleet->recordings->len; i++)
		count += ((const struct recording *)fleet->recordings->pdata[i])->host_assumed;
	return count;
}

static void describe_conditions(const GPtrArray *conditions, json_object *report)
{
	json_object *array = tree_add_array(report, "where");

	for (size_t i = 0; i < conditions->len; i++) {
		g_autofree char *text = escape_text(conditions->pdata[i]);

		json_object_array_add(array, json_object_new_string(text));
	}
}

static const char *first_culprit_attribute(json_object *report)
{
	for (enum share share = 0; share < SHARE_COUNT; share++) {
		json_object *drop = tree_at(quality_in(report, share), "drops", 0);

		if (entry_text(drop, "attribute"))
			return entry_text(drop, "attribute");
	}
	for (size_t i = 0; i < tree_length(report, "checks"); i++) {
		json_object *culprit = tree_at(tree_at(report, "checks", i), "culprits", 0);

		if (culprit)
			return entry_text(culprit, "attribute");
	}
	return "kernel";
}

static uint64_t as_of_usec(const struct fleet *fleet, const struct report_request *request)
{
	const bool ends_with_entries =
		!request->is_live && fleet->period.until_usec == UINT64_MAX && fleet->last_usec;

	return MIN(request->now_usec,
		   ends_with_entries ? fleet->last_usec : fleet->period.until_usec);
}

json_object *report_build(const struct fleet *fleet, const struct report_request *request)
{
	const struct timeline timeline = timeline_of(fleet);
	const uint64_t as_of = as_of_usec(fleet, request);
	json_object *report = json_object_new_object();

	encode_count(report, "schema", VERDICT_SCHEMA);
	encode_text(report, "type", "report");
	encode_text(report, "version", PERFVET_VERSION);
	encode_time(report, "time", request->now_usec);
	encode_time(report, "since", fleet->period.since_usec);
	if (fleet->period.until_usec != UINT64_MAX)
		encode_time(report, "until", fleet->period.until_usec);
	describe_conditions(request->where, report);
	encode_time(report, "first", timeline.first_usec);
	encode_time(report, "last", timeline.last_usec);
	encode_time(report, "as_of", as_of);
	describe_entries(fleet, tree_add_object(report, "entries"));
	encode_count(report, "recordings", fleet->recordings->len);
	encode_count(report, "host_assumed", count_assumed_hosts(fleet));
	silence_describe(fleet, as_of, request->silence_usec, report);
	timeline_describe(&timeline, fleet, report);
	quality_describe(fleet, &timeline, report);
	failing_checks_describe(fleet, &timeline, report);
	unchecked_describe(fleet, report);
	unchecked_describe_images(fleet, request->most, report);
	density_sums_describe(fleet, request->most, report);
	groups_describe(fleet, request->by ?: first_culprit_attribute(report), request->most,
			report);
	return report;
}
