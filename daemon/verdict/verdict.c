#include "verdict/verdict.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/each.h"
#include "config/labels.h"
#include "result/inspection.h"
#include "result/tables.h"
#include "verdict/encode.h"
#include "verdict/status.h"
#include "verdict/workload_statuses.h"

static const struct name outcome_names[] = {
	{ "not-applicable", OUTCOME_NOT_APPLICABLE },
	{ "passed", OUTCOME_PASSED },
	{ "skipped", OUTCOME_SKIPPED },
	{ "failed", OUTCOME_FAILED },
	{ "disabled", OUTCOME_DISABLED },
	{ NULL, 0 },
};

struct judgement {
	const struct verdict_request *request;
	char *path; /* absolute */
	GHashTable *labels;
	json_object *findings[PV_ERROR + 1]; /* arrays, by severity */
	uint64_t suppressed;
	json_object *checks;
	json_object *skipped;
	struct workload_statuses workloads;
};

/* Every host whose disk is full writes the same empty file, or the same bare header. */
static bool is_empty(const struct result *result)
{
	return !result->origin[ORIGIN_KERNEL] && result->samples == 0 && result->trace_bytes == 0;
}

static char *entry_id(const struct judgement *judgement, const char *type,
		      const struct finding *finding)
{
	const struct result *result = judgement->request->result;
	const char *recording_id = result->recording_id;
	const char *this_host = is_empty(result) ? g_get_host_name() : NULL;
	const char *const parts[] = {
		recording_id ?: g_get_host_name(),
		recording_id ? this_host : judgement->path,
		type,
		finding ? finding->check : NULL,
		finding ? finding->cause : NULL,
		finding ? finding->image : NULL,
		/* Two builds under one path are two images. */
		finding ? finding->build_id : NULL,
	};
	g_autoptr(GString) key = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		g_string_append_c(g_string_append(key, parts[i] ?: ""), '\0');
	/* Last and only if there is one, so that the ids of all other entries stay as they were. */
	if (finding && finding->workload)
		g_string_append(key, finding->workload);

	const XXH128_hash_t hash = XXH3_128bits(key->str, key->len);

	return g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static json_object *start_entry(const struct judgement *judgement, const char *type)
{
	json_object *entry = json_object_new_object();

	encode_count(entry, "schema", VERDICT_SCHEMA);
	encode_text(entry, "type", type);
	encode_text(entry, "file", judgement->request->file);
	return entry;
}

/* NULL if the recording names its host, or if nothing may be assumed. */
static const char *assumed_host(const struct verdict_request *request)
{
	const char *host = request->result->origin[ORIGIN_HOST];

	return host && *host ? NULL : request->assumed_host;
}

static void finish_entry(const struct judgement *judgement, json_object *entry,
			 const struct finding *finding)
{
	g_autofree char *id = entry_id(judgement, finding ? "finding" : "summary", finding);

	encode_time(entry, "time", judgement->request->now_usec);
	encode_text(entry, "version", PERFVET_VERSION);
	encode_text(entry, "id", id);
	encode_origin(entry, judgement->request->result, judgement->labels);
	if (assumed_host(judgement->request)) {
		encode_text(entry, origin_key(ORIGIN_HOST), assumed_host(judgement->request));
		json_object_object_add(entry, "host_assumed", json_object_new_boolean(true));
	}
}

static bool is_suppressed(const struct judgement *judgement, const struct finding *finding)
{
	const struct verdict_request *request = judgement->request;
	const struct suppression_scope scope = { request->policy->suppressions, judgement->path,
						 judgement->labels, request->assumed_host,
						 request->now_usec };

	return suppression_scope_covers(&scope, request->result, finding);
}

/* Returns whether the finding stands. */
static bool add_finding(struct judgement *judgement, const struct finding *finding)
{
	if (is_suppressed(judgement, finding)) {
		judgement->suppressed++;
		return false;
	}

	json_object *entry = start_entry(judgement, "finding");

	encode_members(entry, finding_members, finding);
	finish_entry(judgement, entry, finding);
	json_object_array_add(judgement->findings[finding->severity], entry);
	workload_statuses_add_finding(&judgement->workloads,
				      result_workload_of(judgement->request->result, finding),
				      finding->severity);
	return true;
}

/* A graver check's notes say "this is normal", so only note_severity turns them into faults. */
static enum pv_severity severity_of(const struct finding *finding, const struct pv_check *check,
				    const struct check_policy *policy)
{
	if (finding->severity == PV_NOTE && policy->note_severity)
		return policy->note_severity;
	if (!policy->severity || (finding->severity == PV_NOTE && check->severity > PV_NOTE))
		return finding->severity;
	return policy->severity;
}

/* Returns whether any finding above a note stands. */
static bool add_findings_of(struct judgement *judgement, const struct pv_check *check,
			    const struct check_policy *policy)
{
	const GPtrArray *findings = judgement->request->result->findings;
	bool failed = false;

	for (size_t i = 0; i < findings->len; i++) {
		struct finding finding = *(const struct finding *)findings->pdata[i];

		if (!g_str_equal(finding.check, check->id))
			continue;
		finding.severity = severity_of(&finding, check, policy);
		failed |= add_finding(judgement, &finding) && finding.severity > PV_NOTE;
	}
	return failed;
}

static void add_required(struct judgement *judgement, const struct pv_check *check, char *workload,
			 const char *skip_reason)
{
	g_autofree char *message =
		g_strdup_printf("%s is required but was skipped: %s", check->id, skip_reason);
	g_autofree char *remedy = g_strdup_printf("Supply what the check lacks, or stop requiring "
						  "it. `perfvet explain %s` says what it examines.",
						  check->id);

	add_finding(judgement,
		    &(struct finding){ .check = (char *)check->id,
				       .cause = (char *)"required",
				       .message = message,
				       .remedy = remedy,
				       .workload = judgement->request->result->several_workloads
							   ? workload
							   : NULL,
				       .of_workload = workload,
				       .severity = PV_ERROR,
				       .count = 1,
				       .total = 1 });
}

static const struct check_outcome *find_outcome(const struct result *result, const char *id)
{
	FOR_EACH_POINTER (const struct check_outcome, outcome, result->outcomes)
		if (g_str_equal(outcome->check, id))
			return outcome;
	return NULL;
}

/* Returns whether any workload has skipped the check. */
static bool add_workload_skips(struct judgement *judgement, const struct pv_check *check,
			       bool required)
{
	const GPtrArray *outcomes = judgement->request->result->outcomes;
	bool skipped = false;

	FOR_EACH_POINTER (const struct check_outcome, outcome, outcomes) {
		if (!outcome->workload || !outcome->skip_reason ||
		    !g_str_equal(outcome->check, check->id))
			continue;
		skipped = true;
		workload_statuses_add_skip(&judgement->workloads, outcome->workload, check->id);
		if (required)
			add_required(judgement, check, outcome->workload, outcome->skip_reason);
	}
	return skipped;
}

static enum outcome judge_check(struct judgement *judgement, const struct pv_check *check,
				const struct check_policy *policy)
{
	if (!policy->enabled)
		return OUTCOME_DISABLED;

	const struct check_outcome *raw = find_outcome(judgement->request->result, check->id);
	const enum outcome outcome = raw ? raw->outcome : OUTCOME_SKIPPED;
	const char *reason = raw && raw->skip_reason ? raw->skip_reason : "it did not run";
	const bool failed = add_findings_of(judgement, check, policy);

	if (outcome == OUTCOME_SKIPPED && !add_workload_skips(judgement, check, policy->required) &&
	    policy->required)
		add_required(judgement, check, NULL, reason);
	/* A fault in one image does not make up for another that could not be compared. */
	if (outcome == OUTCOME_SKIPPED)
		encode_text(judgement->skipped, check->id, reason);
	return failed ? OUTCOME_FAILED : outcome;
}

static json_object *make_summary(const struct judgement *judgement, const struct verdict *verdict)
{
	const struct verdict_request *request = judgement->request;
	json_object *entry = start_entry(judgement, "summary");

	encode_text(entry, "status", name_of(status_names, (int)verdict->status));
	encode_text(entry, "verdict", name_of(verdict_names, (int)status_verdict(verdict->status)));
	if (verdict->status == STATUS_FAILED)
		encode_text(entry, "error", request->result->error ?: "it is still being written");
	json_object_object_add(entry, "complete", json_object_new_boolean(verdict->complete));
	encode_count(entry, "errors", json_object_array_length(judgement->findings[PV_ERROR]));
	encode_count(entry, "warnings", json_object_array_length(judgement->findings[PV_WARNING]));
	encode_count(entry, "notes", json_object_array_length(judgement->findings[PV_NOTE]));
	encode_count(entry, "suppressed", judgement->suppressed);
	if (request->inspection) {
		encode_members(entry, inspection_members, request->inspection);
	} else {
		if (request->policy->consumer)
			encode_text(entry, "for",
				    name_of(consumer_names, (int)request->policy->consumer));
		encode_measures(entry, request->result);
		workload_statuses_encode(&judgement->workloads, request->result, entry);
	}
	json_object_object_add(entry, "checks", json_object_get(judgement->checks));
	json_object_object_add(entry, "skipped", json_object_get(judgement->skipped));
	finish_entry(judgement, entry, NULL);
	return entry;
}

static struct verdict *conclude(const struct judgement *judgement)
{
	const bool judged = judgement->request->result->state == RESULT_JUDGED;
	struct verdict *verdict = g_new0(struct verdict, 1);

	verdict->entries = json_object_new_array();
	for (enum pv_severity severity = PV_ERROR; severity >= PV_NOTE; severity--) {
		json_object *findings = judgement->findings[severity];

		for (size_t i = 0; i < json_object_array_length(findings); i++) {
			json_object_array_add(
				verdict->entries,
				json_object_get(json_object_array_get_idx(findings, i)));
			verdict->worst = MAX(verdict->worst, severity);
		}
	}
	verdict->complete = judged && json_object_object_length(judgement->skipped) == 0;
	verdict->status = judged ? status_of(status_of_severity(verdict->worst), verdict->complete)
				 : STATUS_FAILED;
	json_object_array_add(verdict->entries, make_summary(judgement, verdict));
	return verdict;
}

/* A fault in the file or in its binaries often explains the other findings, so it is told first. */
static void judge_checks(struct judgement *judgement)
{
	static const char *const causes[] = { "malformed-file", "truncated-file", "wrong-image",
					      NULL };
	const struct policy *policy = judgement->request->policy;

	for (int first = true; first >= false; first--) {
		for (size_t i = 0; i < registry_count(policy->registry); i++) {
			const struct pv_check *check = registry_at(policy->registry, i)->check;

			if (judgement->request->inspection &&
			    !find_outcome(judgement->request->result, check->id))
				continue;
			if (g_strv_contains(causes, check->id) == first)
				encode_text(judgement->checks, check->id,
					    name_of(outcome_names,
						    (int)judge_check(judgement, check,
								     &policy->checks[i])));
		}
	}
}

/* Whichever checks are on, a recording whose trace was not read is not completely checked. */
static void add_undecoded_trace(struct judgement *judgement)
{
	const char *reason = judgement->request->result->undecoded_trace;

	if (!reason)
		return;

	json_object_object_foreach (judgement->skipped, check, given) {
		(void)check;
		if (g_str_equal(json_object_get_string(given), reason))
			return;
	}
	encode_text(judgement->skipped, "trace", reason);
}

struct verdict *verdict_new(const struct verdict_request *request)
{
	const struct policy *policy = request->policy;
	g_autofree char *path = g_canonicalize_filename(request->file, NULL);
	g_autoptr(GHashTable) labels = labels_new();
	struct judgement judgement = {
		.request = request,
		.path = path,
		.labels = labels,
		.suppressed = request->result->suppressed,
		.checks = json_object_new_object(),
		.skipped = json_object_new_object(),
	};

	workload_statuses_init(&judgement.workloads);
	labels_merge(labels, policy->labels);
	labels_merge(labels, request->labels);
	for (size_t severity = PV_NOTE; severity <= PV_ERROR; severity++)
		judgement.findings[severity] = json_object_new_array();
	if (request->result->state == RESULT_JUDGED) {
		judge_checks(&judgement);
		add_undecoded_trace(&judgement);
	}

	struct verdict *verdict = conclude(&judgement);

	for (size_t severity = PV_NOTE; severity <= PV_ERROR; severity++)
		json_object_put(judgement.findings[severity]);
	workload_statuses_done(&judgement.workloads);
	json_object_put(judgement.checks);
	json_object_put(judgement.skipped);
	return verdict;
}

void verdict_free(struct verdict *verdict)
{
	if (!verdict)
		return;

	json_object_put(verdict->entries);
	g_free(verdict);
}
