#include <inttypes.h>
#include <string.h>

#include "support/vet.h"

const struct finding *vet_finding(const struct vet *vet, const char *check, const char *cause)
{
	for (size_t i = 0; i < vet->result->findings->len; i++) {
		const struct finding *finding = vet->result->findings->pdata[i];

		if (strcmp(finding->check, check) == 0 &&
		    (!cause || strcmp(finding->cause, cause) == 0))
			return finding;
	}
	return NULL;
}

bool vet_remedy_says(const struct vet *vet, const char *check, const char *cause, const char *words)
{
	const struct finding *finding = vet_finding(vet, check, cause);

	return finding && strstr(finding->remedy, words);
}

const struct check_outcome *vet_outcome(const struct vet *vet, const char *check)
{
	const struct check_outcome *found = NULL;

	for (size_t i = 0; i < vet->result->outcomes->len; i++) {
		const struct check_outcome *outcome = vet->result->outcomes->pdata[i];

		if (!outcome->workload && strcmp(outcome->check, check) == 0)
			found = outcome;
	}
	expect(vet, found != NULL);
	return found;
}

void vet_allow(struct vet *vet, const char *check)
{
	g_hash_table_add(vet->allowed, (char *)check);
}

static bool is_fault(const struct vet *vet, const struct finding *finding)
{
	return finding->severity > PV_NOTE && !g_hash_table_contains(vet->allowed, finding->check);
}

int vet_faults(const struct vet *vet)
{
	int count = 0;

	for (size_t i = 0; i < vet->result->findings->len; i++)
		count += is_fault(vet, vet->result->findings->pdata[i]);
	return vet->result->state == RESULT_JUDGED ? count : -1;
}

static void print_result(const struct result *result)
{
	print_error("%" PRIu64 " samples, %" PRIu64 " instructions, %.1f%% verified; %s\n",
		    result->samples, result->instructions, result->verified_percent,
		    result->error ?: "no error");
	for (size_t i = 0; i < result->findings->len; i++) {
		const struct finding *finding = result->findings->pdata[i];

		print_error("%s/%s, severity %d, %" PRIu64 " of %" PRIu64 ": %s\n", finding->check,
			    finding->cause, finding->severity, finding->count, finding->total,
			    finding->message);
		if (finding->example_count > 0)
			print_error("  first at %#" PRIx64 ": %s\n", finding->examples[0].address,
				    finding->examples[0].detail ?: "");
	}
	for (size_t i = 0; i < result->outcomes->len; i++) {
		const struct check_outcome *outcome = result->outcomes->pdata[i];

		if (outcome->skip_reason)
			print_error("%s skipped: %s\n", outcome->check, outcome->skip_reason);
	}
}

void vet_expect(const struct vet *vet, bool holds, const char *what, const char *file, int line)
{
	if (holds)
		return;
	print_error("not so%s%s: %s\n", vet->label ? " for " : "", vet->label ?: "", what);
	print_result(vet->result);
	_fail(file, line);
}

const struct finding *vet_expect_finding(const struct vet *vet, const char *check,
					 enum pv_severity severity, uint64_t count, bool alone,
					 const char *file, int line)
{
	const struct finding *found = NULL;

	for (size_t i = 0; i < vet->result->findings->len && !found; i++) {
		const struct finding *finding = vet->result->findings->pdata[i];

		if (strcmp(finding->check, check) == 0 && finding->severity == severity &&
		    (count == ANY_COUNT || finding->count == count))
			found = finding;
	}
	vet_expect(vet, found, "the check has a finding of that severity and count", file, line);
	require(found);
	vet_expect(vet, found->message[0] && found->remedy[0], "it has a message and a remedy",
		   file, line);
	vet_expect(vet, !alone || vet_faults(vet) == is_fault(vet, found),
		   "no other finding is above a note", file, line);
	return found;
}
