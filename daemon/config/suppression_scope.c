#include "config/suppression_scope.h"

#include "base/each.h"
#include "config/suppression.h"

bool suppression_scope_covers(const struct suppression_scope *scope, const struct result *result,
			      const struct finding *finding)
{
	const char *host = result->origin[ORIGIN_HOST];
	struct suppression_subject subject = {
		.fields = {
			[SUPPRESS_CHECK] = finding->check,
			[SUPPRESS_CAUSE] = finding->cause,
			[SUPPRESS_FILE] = scope->path,
			[SUPPRESS_WORKLOAD] = result_workload_of(result, finding),
			[SUPPRESS_IMAGE] = finding->image,
		},
		.labels = scope->labels,
	};

	for (size_t i = 0; i < ORIGIN_FIELD_COUNT; i++)
		subject.fields[SUPPRESS_ORIGIN + i] = result->origin[i];
	if ((!host || !*host) && scope->assumed_host)
		subject.fields[SUPPRESS_ORIGIN + ORIGIN_HOST] = scope->assumed_host;
	FOR_EACH_POINTER (const struct suppression, suppression, scope->suppressions)
		if (suppression_matches(suppression, &subject) &&
		    !suppression_expired(suppression, scope->now_usec))
			return true;
	return false;
}
