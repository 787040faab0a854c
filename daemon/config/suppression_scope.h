/* The suppressions as they apply to one recording. The worker and the verdict both ask this. */
#ifndef PERFVET_CONFIG_SUPPRESSION_SCOPE_H
#define PERFVET_CONFIG_SUPPRESSION_SCOPE_H

#include "result/result.h"

/* Everything is borrowed. */
struct suppression_scope {
	const GPtrArray *suppressions; /* struct suppression */
	const char *path; /* of the recording; absolute */
	GHashTable *labels; /* the policy's and the recording's own */
	const char *assumed_host; /* stands in if the recording names no host; or NULL */
	uint64_t now_usec;
};

bool suppression_scope_covers(const struct suppression_scope *scope, const struct result *result,
			      const struct finding *finding);

#endif
