#include "verdict/verdict.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/each.h"
#include "config/labels.h"
#include "result/inspection.h"
#include "result/tables.h"
#include "verdict/encode.h"
#include "verdict/entry.h"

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
	struct suppression_scope scope;
	json_object *findings[PV_ERROR + 1]; /* arrays, by severity */
	uint64_t suppressed;
	json_object *checks;
	json_object *skipped;
	GHashTable *workload_worst; /* the enum pv_severity of its findings that stand, by name */
	json_object *workload_skips; /* an array of check ids, by name */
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
		recording_id ? this_host : judgement->scope.path,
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

static json_object *start_entry(const struct judgement *judgement, json_object *array,
				const char *type)
{
	json_object *entry = encode_append_object(array);

	encode_count(entry, "schema", VERDICT_SCHEMA);
	encode_text(entry, "type", type);
	encode_text(entry, "file", judgement->request->file);
	return entry;
}

static void finish_entry(const struct judgement *judgement, json_object *entry,
			 const struct finding *finding)
{
	const struct verdict_request *request = judgement->request;
	const char *host = request->result->origin[ORIGIN_HOST];
	g_autofree char *id = entry_id(judgement, finding ? "finding" : "summary", finding);

	encode_time(entry, "time", request->now_usec);
	encode_text(entry, "version", PERFVET_VERSION);
	encode_text(entry, "id", id);
	encode_origin(entry, request->result, judgement->scope.labels);
	if ((!host || !*host) && request->assumed_host) {
		encode_text(entry, origin_key(ORIGIN_HOST), request->assumed_host);
		encode_flag(entry, "host_assumed", true);
	}
}

static enum pv_severity worst_of(const struct judgement *judgement, const char *workload)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(judgement->workload_worst, workload));
}

/* Returns whether the finding stands. */
static bool add_finding(struct judgement *judgement, const struct finding *finding)
{
	const struct result *result = judgement->request->result;
	const char *workload = result_workload_of(result, finding);

	if (suppression_scope_covers(&judgement->scope, result, finding)) {
		judgement->suppressed++;
		return false;
	}

	json_object *entry =
		start_entry(judgement, judgement->findings[finding->severity], "finding");

	encode_members(entry, finding_members, finding);
	finish_entry(judgement, entry, finding);
	if (workload && finding->severity > worst_of(judgement, workload))
		g_hash_table_insert(judgement->workload_worst, (char *)workload,
				    GUINT_TO_POINTER(finding->severity));
	return true;
}

/* A graver check's notes say "this is normal", so only note_severity turns them into faults. */
static enum pv_severity severity_of(const struct finding *finding,
				    const struct check_policy *policy)
{
	if (finding->severity == PV_NOTE && policy->note_severity)
		return policy->note_severity;
	if (!policy->severity ||
	    (finding->severity == PV_NOTE && policy->check->severity > PV_NOTE))
		return finding->severity;
	return policy->severity;
}

/* Returns whether any finding above a note stands. */
static bool add_findings_of(struct judgement *judgement, const struct check_policy *policy)
{
	bool failed = false;

	FOR_EACH_POINTER (const struct finding, raw, judgement->request->result->findings) {
		if (!g_str_equal(raw->check, policy->check->id))
			continue;

		struct finding finding = *raw;

		finding.severity = severity_of(raw, policy);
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
	json_object *skips = judgement->workload_skips;
	bool skipped = false;

	FOR_EACH_POINTER (const struct check_outcome, outcome, outcomes) {
		if (!outcome->workload || !outcome->skip_reason ||
		    !g_str_equal(outcome->check, check->id))
			continue;
		skipped = true;
		encode_append_text(json_object_object_get(skips, outcome->workload)
					   ?: encode_array(skips, outcome->workload),
				   check->id);
		if (required)
			add_required(judgement, check, outcome->workload, outcome->skip_reason);
	}
	return skipped;
}

static enum outcome judge_check(struct judgement *judgement, const struct check_policy *policy)
{
	if (!policy->enabled)
		return OUTCOME_DISABLED;

	const struct pv_check *check = policy->check;
	const struct check_outcome *raw = find_outcome(judgement->request->result, check->id);
	const enum outcome outcome = raw ? raw->outcome : OUTCOME_SKIPPED;
	const char *reason = raw && raw->skip_reason ? raw->skip_reason : "it did not run";
	const bool failed = add_findings_of(judgement, policy);

	if (outcome == OUTCOME_SKIPPED && !add_workload_skips(judgement, check, policy->required) &&
	    policy->required)
		add_required(judgement, check, NULL, reason);
	/* A fault in one image does not make up for another that could not be compared. */
	if (outcome == OUTCOME_SKIPPED)
		encode_text(judgement->skipped, check->id, reason);
	return failed ? OUTCOME_FAILED : outcome;
}

/* A workload's status comes from those of its own findings and skips that the policy leaves. */
static void add_workload_statuses(const struct judgement *judgement, json_object *array)
{
	FOR_EACH_POINTER (const struct result_workload, workload,
			  judgement->request->result->workloads) {
		json_object *entry = json_element(array, workload_at);
		json_object *skipped =
			json_object_object_get(judgement->workload_skips, workload->name);
		const enum status status = status_of(
			status_of_severity(worst_of(judgement, workload->name)), !skipped);

		encode_text(entry, "status", name_of(status_names, (int)status));
		if (skipped)
			json_object_object_add(entry, "skipped", json_object_get(skipped));
	}
}

static void add_summary(const struct judgement *judgement, const struct verdict *verdict)
{
	const struct verdict_request *request = judgement->request;
	json_object *entry = start_entry(judgement, verdict->entries, "summary");

	encode_text(entry, "status", name_of(status_names, (int)verdict->status));
	encode_text(entry, "verdict", name_of(verdict_names, (int)status_verdict(verdict->status)));
	if (verdict->status == STATUS_FAILED)
		encode_text(entry, "error", request->result->error ?: "it is still being written");
	encode_flag(entry, "complete", verdict->complete);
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
		add_workload_statuses(judgement, json_object_object_get(entry, "workloads"));
	}
	json_object_object_add(entry, "checks", json_object_get(judgement->checks));
	json_object_object_add(entry, "skipped", json_object_get(judgement->skipped));
	finish_entry(judgement, entry, NULL);
}

static struct verdict *conclude(const struct judgement *judgement)
{
	const bool judged = judgement->request->result->state == RESULT_JUDGED;
	struct verdict *verdict = g_new0(struct verdict, 1);

	verdict->entries = json_object_new_array();
	for (enum pv_severity severity = PV_ERROR; severity >= PV_NOTE; severity--) {
		FOR_EACH_ELEMENT (finding, judgement->findings[severity]) {
			json_object_array_add(verdict->entries, json_object_get(finding));
			verdict->worst = MAX(verdict->worst, severity);
		}
	}
	verdict->complete = judged && json_object_object_length(judgement->skipped) == 0;
	verdict->status = judged ? status_of(status_of_severity(verdict->worst), verdict->complete)
				 : STATUS_FAILED;
	add_summary(judgement, verdict);
	return verdict;
}

/* A fault in the file or in its binaries often explains the other findings, so it is told first. */
static void judge_checks(struct judgement *judgement)
{
	static const char *const causes[] = { "malformed-file", "truncated-file", "wrong-image",
					      NULL };
	const struct verdict_request *request = judgement->request;

	for (int first = true; first >= false; first--) {
		FOR_EACH_CHECK (policy, request->policy) {
			const char *id = policy->check->id;

			if (request->inspection && !find_outcome(request->result, id))
				continue;
			if (g_strv_contains(causes, id) == first)
				encode_text(judgement->checks, id,
					    name_of(outcome_names,
						    (int)judge_check(judgement, policy)));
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
	g_autofree char *path = g_canonicalize_filename(request->file, NULL);
	g_autoptr(GHashTable) labels = labels_new();
	g_autoptr(GHashTable) workload_worst = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(json_object) owner = json_object_new_object(); /* of the JSON below */
	struct judgement judgement = {
		.request = request,
		.scope = { request->policy->suppressions, path, labels, request->assumed_host,
			   request->now_usec },
		.findings = { [PV_NOTE] = encode_array(owner, "notes"),
			      [PV_WARNING] = encode_array(owner, "warnings"),
			      [PV_ERROR] = encode_array(owner, "errors") },
		.suppressed = request->result->suppressed,
		.checks = encode_object(owner, "checks"),
		.skipped = encode_object(owner, "skipped"),
		.workload_worst = workload_worst,
		.workload_skips = encode_object(owner, "workload_skips"),
	};

	labels_merge(labels, request->policy->labels);
	labels_merge(labels, request->labels);
	if (request->result->state == RESULT_JUDGED) {
		judge_checks(&judgement);
		add_undecoded_trace(&judgement);
	}
	return conclude(&judgement);
}

void verdict_free(struct verdict *verdict)
{
	if (!verdict)
		return;

	json_object_put(verdict->entries);
	g_free(verdict);
}
