#include "report/stats/report.h"

#include "base/each.h"
#include "base/escape.h"
#include "report/stats/sections.h"

static void describe_counts(const struct fleet *fleet, json_object *report)
{
	json_object *entries = encode_object(report, "entries");
	uint64_t suppressed = 0, profiles = 0, host_assumed = 0, hosts = 0;
	const char *last_host = NULL;

	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		suppressed += recording->suppressed;
		profiles += recording->profile_count;
		host_assumed += recording->host_assumed;
		hosts += recording->host && recording->host != last_host;
		last_host = recording->host;
	}
	encode_count(entries, "read", fleet->entries.read);
	encode_count(entries, "repeated", fleet->entries.repeated);
	encode_count(entries, "unreadable", fleet->entries.unreadable);
	encode_count(entries, "orphaned", fleet->entries.orphaned);
	encode_count(entries, "lost", fleet->entries.lost);
	encode_count(entries, "suppressed", suppressed);
	encode_count(report, "recordings", fleet->recordings->len);
	encode_count(report, "profiles", profiles);
	encode_count(report, "host_assumed", host_assumed);
	encode_count(report, "hosts", hosts);
}

static void describe_conditions(const GPtrArray *conditions, json_object *report)
{
	json_object *array = encode_array(report, "where");

	for (size_t i = 0; i < conditions->len; i++) {
		g_autofree char *text = escape_text(conditions->pdata[i]);

		encode_append_text(array, text);
	}
}

static const char *most_telling_attribute(json_object *report)
{
	if (tree_has_workloads(report))
		return "workload";
	for (enum share share = 0; share < SHARE_COUNT; share++) {
		json_object *drop = tree_at(tree_quality(report, share), "drops", 0);

		if (entry_text(drop, "attribute"))
			return entry_text(drop, "attribute");
	}
	FOR_EACH_ELEMENT (check, tree_get(report, "checks"))
		if (tree_length(check, "culprits") > 0)
			return entry_text(tree_at(check, "culprits", 0), "attribute");
	return "kernel";
}

static uint64_t as_of_usec(const struct fleet *fleet, const struct report_request *request)
{
	const bool ends_with_entries =
		!request->is_live && fleet->period.until_usec == UINT64_MAX && fleet->last_usec;

	return MIN(request->now_usec,
		   ends_with_entries ? fleet->last_usec : fleet->period.until_usec);
}

json_object *report_build(struct fleet *fleet, const struct report_request *request)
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
	describe_counts(fleet, report);
	silence_describe(fleet, as_of, request->silence_usec, report);
	timeline_describe(&timeline, fleet, report);
	quality_describe(fleet, &timeline, report);
	failing_checks_describe(fleet, &timeline, report);
	unchecked_describe(fleet, report);
	builds_describe_missing(fleet, request->most, report);
	builds_describe_densities(fleet, request->most, report);
	groups_describe(fleet, request->by ?: most_telling_attribute(report), request->most,
			report);
	return report;
}
