/* The operator's excuses for findings that are known and accepted. */
#ifndef PERFVET_CONFIG_SUPPRESSION_H
#define PERFVET_CONFIG_SUPPRESSION_H

#include <stdint.h>

#include "base/glob.h"
#include "base/origin.h"
#include "config/keys.h"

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

/* What is known of one finding. A NULL field matches no glob. */
struct suppression_subject {
	const char *fields[SUPPRESS_FIELD_COUNT];
	GHashTable *labels;
};

int suppression_read(const struct node *map, struct suppression **ret, char **ret_error);

/* Drops one reference. */
void suppression_free(struct suppression *suppression);
DEFINE_AUTO(suppression)

bool suppression_expired(const struct suppression *suppression, uint64_t now_usec);
bool suppression_matches(const struct suppression *suppression,
			 const struct suppression_subject *subject);

#endif
