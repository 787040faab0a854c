/* The operator's excuses for findings that are known and accepted. */
#ifndef PERFVET_CONFIG_SUPPRESSION_H
#define PERFVET_CONFIG_SUPPRESSION_H

#include "base/glob.h"
#include "config/keys.h"
#include "result/result.h"

enum suppression_field {
	SUPPRESS_CHECK,
	SUPPRESS_CAUSE,
	SUPPRESS_FILE,
	SUPPRESS_WORKLOAD,
	SUPPRESS_IMAGE,
	SUPPRESS_ORIGIN, /* the first of one for each enum origin_field */
	SUPPRESS_FIELD_COUNT = SUPPRESS_ORIGIN + ORIGIN_FIELD_COUNT,
};

/* Hides the findings that match all of its globs. Shared among policies as a GRcBox. */
struct suppression {
	char *globs[SUPPRESS_FIELD_COUNT]; /* NULL matches anything */
	GHashTable *labels; /* name to glob */
	char *reason;
	char *until; /* the last day, in UTC, as YYYY-MM-DD; NULL if it has no end */
};

/* The YAML keys, which start with one for each enum suppression_field. */
extern const struct key suppression_keys[];

/* The suppressions as they apply to one recording, in the worker and in the verdict. Borrowed. */
struct suppression_scope {
	const GPtrArray *suppressions; /* struct suppression */
	const char *path; /* of the recording; absolute */
	GHashTable *labels; /* the policy's and the recording's own */
	const char *assumed_host; /* stands in if the recording names no host; or NULL */
	uint64_t now_usec;
};

int suppression_read(const struct node *map, struct suppression **ret, char **ret_error);

/* Drops one reference. */
void suppression_free(struct suppression *suppression);
DEFINE_AUTO(suppression)

bool suppression_expired(const struct suppression *suppression, uint64_t now_usec);
bool suppression_scope_covers(const struct suppression_scope *scope, const struct result *result,
			      const struct finding *finding);

#endif
