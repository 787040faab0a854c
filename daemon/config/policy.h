/* How recordings from one place are judged: which checks, against which images, and excuses. */
#ifndef PERFVET_CONFIG_POLICY_H
#define PERFVET_CONFIG_POLICY_H

#include "config/registry.h"
#include "config/suppression.h"

struct check_policy {
	const struct pv_check *check;
	const char *plugin; /* as in struct registry_entry */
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

#define FOR_EACH_CHECK(setting, policy)                                                  \
	FOR_EACH_UNDER(registry_count((policy)->registry), struct check_policy, setting, \
		       &(policy)->checks[setting##_at])

/* The defaults. The registry must be complete, and outlive the policy. */
struct policy *policy_new(const struct registry *registry);
struct policy *policy_copy(const struct policy *policy);
void policy_free(struct policy *policy);
DEFINE_AUTO(policy)

/* NULL if there is no such check. */
struct check_policy *policy_check(const struct policy *policy, const char *id);

/* The values in force. */
const char *check_policy_severity(const struct check_policy *policy);
const char *check_policy_option(const struct check_policy *policy, const struct pv_option *option);

#endif
