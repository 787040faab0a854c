#include "worker/result_codec.h"

#include <string.h>

#include "base/each.h"
#include "base/format.h"
#include "result/tables.h"
#include "worker/wire.h"

json_object *result_encode(const struct result *result)
{
	return wire_encode(result_members, result);
}

/* These return NULL, or what is invalid. */
static const char *fault_in_finding(const struct finding *finding, const struct registry *registry)
{
	if (!registry_find(registry, finding->check))
		return "check";
	if (!registry_id_valid(finding->cause))
		return "cause, which must be lower case with hyphens";
	return finding->severity < PV_NOTE ? "severity" : NULL;
}

static const char *fault_in(const struct result *result, const struct registry *registry)
{
	const char *invalid = NULL;

	if (result->recording_id &&
	    strspn(result->recording_id, "0123456789abcdef") != RECORDING_ID_DIGITS)
		return "recording_id";
	if (result->state >= RESULT_NOT_A_RECORDING && !result->error)
		return "error";
	/* However many checks there are, each keeps one finding and the count of its others. */
	if (result->findings->len > MAX(RESULT_MAX_FINDINGS, 2 * registry_count(registry)) ||
	    result->outcomes->len > (RESULT_MAX_WORKLOADS + 1) * registry_count(registry))
		return "list";
	FOR_EACH_POINTER (const struct check_outcome, outcome, result->outcomes)
		if (!registry_find(registry, outcome->check))
			return "check";
	for (size_t i = 0; !invalid && i < result->findings->len; i++)
		invalid = fault_in_finding(result->findings->pdata[i], registry);
	return invalid;
}

int result_decode(json_object *answer, const struct registry *registry, struct result **ret,
		  char **ret_error)
{
	AUTO(result) result = result_new();
	const char *invalid =
		wire_decode(result_members, answer, result) ?: fault_in(result, registry);

	if (invalid)
		return FAIL(ret_error, -EBADMSG, "the worker's answer has an invalid %s", invalid);
	*ret = g_steal_pointer(&result);
	return 0;
}
