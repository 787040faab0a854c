/* How recordings from one place are judged: which checks, against which images, and excuses. */
#ifndef PERFVET_CONFIG_POLICY_H
#define PERFVET_CONFIG_POLICY_H

#include "config/registry.h"
#include "config/suppression.h"

struct check_policy {
	bool enabled;
	bool required; /* a skip is an error finding */
	enum pv_severity severity; /* 0: as the check reports */
	enum pv_severity note_severity; /* for its notes, which `severity` spares; 0: unset */
	GHashTable *options; /* as in struct engine_check */
};

struct policy {
	const struct registry *registry;
	struct check_policy *checks; /* checks[i] governs registry_at(i) */
	/* Arrays of strings, with NULL after the last. */
	GPtrArray *binaries;
	GPtrArray *symfs;
	GPtrArray *buildid_dirs;
	GPtrArray *targets;
	GPtrArray *workloads;
	char *vmlinux; /* or NULL */
	enum pv_consumer consumer;
	GHashTable *labels; /* name to value, for every recording */
	GPtrArray *suppressions; /* struct suppression */
};

/* The defaults. The registry must be complete, and outlive the policy. */
struct policy *policy_new(const struct registry *registry);
struct policy *policy_copy(const struct policy *policy);
void policy_free(struct policy *policy);
DEFINE_AUTO(policy)

/* NULL if there is no such check. */
struct check_policy *policy_check(const struct policy *policy, const char *id);

/* False for a plug-in that has an option called note_severity: it had the name first. */
bool check_takes_note_severity(const struct pv_check *check);

/* The value in force. */
const char *check_policy_option(const struct check_policy *policy, const struct pv_option *option);

#endif
