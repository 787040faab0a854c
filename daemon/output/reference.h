/* Describes checks from their descriptors, for `list`, `explain` and docs/checks.md. */
#ifndef PERFVET_OUTPUT_REFERENCE_H
#define PERFVET_OUTPUT_REFERENCE_H

#include <stdio.h>

#include "config/policy.h"

/* A line for each check, as the policy configures it. */
void reference_list(FILE *stream, const struct policy *policy);

/* The same as JSON Lines, with every text and option. */
void reference_list_json(FILE *stream, const struct policy *policy);

void reference_explain(FILE *stream, const struct policy *policy,
		       const struct registry_entry *entry);

/* A page about all checks, with their defaults. */
void reference_markdown(FILE *stream, const struct registry *registry);

#endif
