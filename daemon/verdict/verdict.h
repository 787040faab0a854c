/* The operator's policy applied to a result: what every sink is given. */
#ifndef PERFVET_VERDICT_VERDICT_H
#define PERFVET_VERDICT_VERDICT_H

#include "config/policy.h"
#include "result/result.h"
#include "verdict/status.h"

#define VERDICT_SCHEMA 1

struct inspection;

struct verdict_request {
	const struct result *result; /* any state but RESULT_JUDGED gives STATUS_FAILED */
	const struct inspection *inspection; /* if the result is that of an ELF file; else NULL */
	const struct policy *policy;
	const char *file; /* as it is to be shown */
	GHashTable *labels; /* name to value, on top of the policy's; or NULL */
	const char *assumed_host; /* stands in if the recording names no host; or NULL */
	uint64_t now_usec; /* since the epoch, as from g_get_real_time() */
};

struct verdict {
	enum status status;
	bool complete;
	enum pv_severity worst; /* of the findings that stand; 0 if there is none */
	/*
	 * An array of the objects that docs/json.md describes: the findings, worst first, then
	 * the summary. Strings are valid UTF-8 but may hold control characters; see escape_text().
	 */
	json_object *entries;
};

/*
 * Borrows nothing. When the result has no recording_id, the summary has none either, and its `id`
 * comes from this machine's name and the file's absolute path.
 */
struct verdict *verdict_new(const struct verdict_request *request);
void verdict_free(struct verdict *verdict);
DEFINE_AUTO(verdict)

#endif
