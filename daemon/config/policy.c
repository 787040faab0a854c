#include "config/policy.h"

#include "config/labels.h"

struct policy *policy_new(const struct registry *registry)
{
	struct policy *policy = g_new(struct policy, 1);

	*policy = (struct policy){
		.registry = registry,
		.checks = g_new0(struct check_policy, registry_count(registry)),
		.binaries = g_ptr_array_new_null_terminated(1, g_free, true),
		.symfs = g_ptr_array_new_null_terminated(1, g_free, true),
		.buildid_dirs = g_ptr_array_new_null_terminated(1, g_free, true),
		.targets = g_ptr_array_new_null_terminated(1, g_free, true),
		.workloads = g_ptr_array_new_null_terminated(1, g_free, true),
		.labels = labels_new(),
		.suppressions = g_ptr_array_new_with_free_func((GDestroyNotify)suppression_free),
	};
	for (size_t i = 0; i < registry_count(registry); i++) {
		const struct registry_entry *entry = registry_at(registry, i);

		policy->checks[i] =
			(struct check_policy){ entry->check, entry->plugin, .enabled = true,
					       .options = labels_new() };
	}
	return policy;
}

static void copy_strings(GPtrArray *copy, const GPtrArray *strings)
{
	for (size_t i = 0; i < strings->len; i++)
		g_ptr_array_add(copy, g_strdup(strings->pdata[i]));
}

struct policy *policy_copy(const struct policy *policy)
{
	struct policy *copy = policy_new(policy->registry);

	for (size_t i = 0; i < registry_count(policy->registry); i++) {
		GHashTable *options = copy->checks[i].options;

		labels_merge(options, policy->checks[i].options);
		copy->checks[i] = policy->checks[i];
		copy->checks[i].options = options;
	}
	copy_strings(copy->binaries, policy->binaries);
	copy_strings(copy->symfs, policy->symfs);
	copy_strings(copy->buildid_dirs, policy->buildid_dirs);
	copy_strings(copy->targets, policy->targets);
	copy_strings(copy->workloads, policy->workloads);
	copy->vmlinux = g_strdup(policy->vmlinux);
	copy->consumer = policy->consumer;
	labels_merge(copy->labels, policy->labels);
	FOR_EACH_POINTER (struct suppression, suppression, policy->suppressions)
		g_ptr_array_add(copy->suppressions, g_rc_box_acquire(suppression));
	return copy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;

	FOR_EACH_CHECK (setting, policy)
		g_hash_table_unref(setting->options);
	g_free(policy->checks);
	g_ptr_array_unref(policy->binaries);
	g_ptr_array_unref(policy->symfs);
	g_ptr_array_unref(policy->buildid_dirs);
	g_ptr_array_unref(policy->targets);
	g_ptr_array_unref(policy->workloads);
	g_free(policy->vmlinux);
	g_hash_table_unref(policy->labels);
	g_ptr_array_unref(policy->suppressions);
	g_free(policy);
}

struct check_policy *policy_check(const struct policy *policy, const char *id)
{
	const struct registry_entry *entry = registry_find(policy->registry, id);

	return entry ? &policy->checks[entry - registry_at(policy->registry, 0)] : NULL;
}

const char *check_policy_severity(const struct check_policy *policy)
{
	return name_of(severity_names, (int)(policy->severity ?: policy->check->severity));
}

const char *check_policy_option(const struct check_policy *policy, const struct pv_option *option)
{
	return g_hash_table_lookup(policy->options, option->name) ?: option->default_value;
}
