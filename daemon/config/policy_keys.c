#include "config/policy_keys.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "config/policy.h"
#include "config/value.h"

/* A mistyped flag is caught here. What the YAML names may be mounted or filled later. */
static int read_path(const struct node *value, char **path, bool directory, char **ret_error)
{
	struct stat status;

	if (key_path(value, path, ret_error) < 0)
		return -EINVAL;
	if (stat(*path, &status) < 0)
		return value->document->from_flags ? node_fail(value, ret_error, "%s: %s",
							       value->text, g_strerror(errno))
						   : 0;
	if (directory ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
		return node_fail(value, ret_error, "%s is not a %s", value->text,
				 directory ? "directory" : "regular file");
	return 0;
}

static int read_file(const struct node *value, void *path, char **ret_error)
{
	return read_path(value, path, false, ret_error);
}

static int read_directory(const struct node *value, void *path, char **ret_error)
{
	return read_path(value, path, true, ret_error);
}

static int read_directories(const struct node *list, void *member, char **ret_error)
{
	return key_each(list, read_directory, *(GPtrArray **)member, ret_error);
}

static int read_files(const struct node *list, void *member, char **ret_error)
{
	return key_each(list, read_file, *(GPtrArray **)member, ret_error);
}

static int read_globs(const struct node *list, void *member, char **ret_error)
{
	return key_each(list, key_text, *(GPtrArray **)member, ret_error);
}

static int read_consumer(const struct node *value, void *consumer, char **ret_error)
{
	return key_choice(value, consumer_names, "consumer", consumer, ret_error);
}

static int read_severity(const struct node *value, void *severity, char **ret_error)
{
	return key_choice(value, severity_names, "severity", severity, ret_error);
}

static const struct key check_keys[] = {
	{ "enabled", key_flag, offsetof(struct check_policy, enabled) },
	{ "severity", read_severity, offsetof(struct check_policy, severity) },
	{ NULL, NULL, 0 },
};

static const struct key check_note_keys[] = {
	{ "note_severity", read_severity, offsetof(struct check_policy, note_severity) },
	{ NULL, NULL, 0 },
};

static int read_option(const struct node *value, const struct pv_option *option,
		       GHashTable *options, char **ret_error)
{
	char *text;

	if (!value || value->kind == NODE_EMPTY)
		return 0;
	if (node_expect(value, NODE_SCALAR, ret_error) < 0 ||
	    node_blame(value, value_option(option->type, value->text, &text, ret_error),
		       ret_error) < 0)
		return -EINVAL;

	g_hash_table_insert(options, g_strdup(option->name), text);
	return 0;
}

static int read_check_map(const struct node *map, struct check_policy *policy, char **ret_error)
{
	g_autoptr(GArray) option_keys = g_array_sized_new(true, true, sizeof(struct key), 1);
	bool takes_note_severity = true;

	FOR_EACH_OPTION (option, policy->check) {
		g_array_append_vals(option_keys, &(struct key){ .name = option->name }, 1);
		/* A plug-in that has an option of that name had it first. */
		if (g_str_equal(option->name, "note_severity"))
			takes_note_severity = false;
	}
	g_array_append_vals(option_keys, check_note_keys, 1);
	if (keys_verify(map, check_keys, &g_array_index(option_keys, struct key, 0), ret_error) < 0)
		return -EINVAL;

	FOR_EACH_OPTION (option, policy->check)
		if (read_option(node_member(map, option->name), option, policy->options,
				ret_error) < 0)
			return -EINVAL;
	if (takes_note_severity && keys_apply(map, check_note_keys, policy, ret_error) < 0)
		return -EINVAL;
	return keys_apply(map, check_keys, policy, ret_error);
}

/* The short form: on, off or a severity. */
static int read_check_word(const struct node *word, struct check_policy *policy, char **ret_error)
{
	static const char *const words[] = { "on", "off", "note", "warning", "error", NULL };
	g_autofree char *not_a_flag = NULL;
	g_autofree char *not_a_severity = NULL;

	if (value_flag(word->text, &policy->enabled, &not_a_flag) == 0)
		return 0;
	if (read_severity(word, &policy->severity, &not_a_severity) == 0) {
		policy->enabled = true;
		return 0;
	}

	g_autofree char *error = name_unknown("value", word->text, words);

	return node_fail(word, ret_error, "%s", error);
}

static bool selects(const struct node *glob, const struct check_policy *setting)
{
	return fnmatch(glob->text, setting->check->id, 0) == 0;
}

/*
 * Silencing a check that this version lacks is harmless, and `silences` makes it only a warning.
 * That lets one configuration serve the versions before and after an upgrade.
 */
static int verify_glob(const struct node *glob, const struct policy *policy, bool silences,
		       char **ret_error)
{
	if (node_expect(glob, NODE_SCALAR, ret_error) < 0)
		return -EINVAL;
	FOR_EACH_CHECK (setting, policy)
		if (selects(glob, setting))
			return 0;

	g_autofree char *error = registry_unknown(policy->registry, glob->text);

	if (!silences || !*glob->text)
		return node_fail(glob, ret_error, "%s", error);

	g_autofree char *warning = g_strconcat("ignoring the ", error, NULL);

	node_warn(glob, warning);
	return 0;
}

static bool turns_off(const struct node *value)
{
	const struct node *word =
		value && value->kind == NODE_MAP ? node_member(value, "enabled") : value;
	g_autofree char *not_a_flag = NULL;
	bool enabled;

	return word && word->kind == NODE_SCALAR &&
	       value_flag(word->text, &enabled, &not_a_flag) == 0 && !enabled;
}

/* `value` is NULL for a check that is merely listed, which turns it on. */
static int configure(const struct node *glob, const struct node *value, struct policy *policy,
		     char **ret_error)
{
	int r = verify_glob(glob, policy, turns_off(value), ret_error);

	FOR_EACH_CHECK (setting, policy) {
		if (r < 0 || !selects(glob, setting))
			continue;
		if (!value)
			setting->enabled = true;
		else if (value->kind == NODE_SCALAR)
			r = read_check_word(value, setting, ret_error);
		else
			r = read_check_map(value, setting, ret_error);

		if (r == 0 && setting->required && !setting->enabled)
			r = node_fail(glob, ret_error, "'%s' is required, so it cannot be disabled",
				      setting->check->id);
	}
	return r;
}

/* A map of checks, or a list of such maps and of names. Later entries override earlier ones. */
static int read_checks(const struct node *list, void *policy, char **ret_error)
{
	FOR_EACH_ITEM (item, list) {
		if (item->kind != NODE_MAP && configure(item, NULL, policy, ret_error) < 0)
			return -EINVAL;
		for (size_t j = 0; j < item->keys->len; j++)
			if (configure(item->keys->pdata[j], item->values->pdata[j], policy,
				      ret_error) < 0)
				return -EINVAL;
	}
	return 0;
}

static int read_required(const struct node *list, void *target, char **ret_error)
{
	struct policy *policy = target;

	FOR_EACH_ITEM (glob, list) {
		if (verify_glob(glob, policy, false, ret_error) < 0)
			return -EINVAL;

		/* "*" asks for a complete result, not for the checks that were turned off. */
		const bool by_name = registry_find(policy->registry, glob->text);

		FOR_EACH_CHECK (setting, policy)
			if (selects(glob, setting) && (by_name || setting->enabled))
				setting->enabled = setting->required = true;
	}
	return 0;
}

static int read_suppressions(const struct node *list, void *target, char **ret_error)
{
	struct policy *policy = target;

	FOR_EACH_ITEM (item, list) {
		const struct node *check = node_member(item, "check");
		struct suppression *suppression;

		if ((check && verify_glob(check, policy, true, ret_error) < 0) ||
		    suppression_read(item, &suppression, ret_error) < 0)
			return -EINVAL;
		g_ptr_array_add(policy->suppressions, suppression);
	}
	return 0;
}

const struct key policy_keys[] = {
	{ "binaries", read_files, offsetof(struct policy, binaries) },
	{ "symfs", read_directories, offsetof(struct policy, symfs) },
	{ "buildid_dirs", read_directories, offsetof(struct policy, buildid_dirs) },
	{ "vmlinux", read_file, offsetof(struct policy, vmlinux) },
	{ "for", read_consumer, offsetof(struct policy, consumer) },
	{ "targets", read_globs, offsetof(struct policy, targets) },
	{ "workloads", read_globs, offsetof(struct policy, workloads) },
	{ "labels", key_labels, offsetof(struct policy, labels) },
	{ "checks", read_checks, 0 },
	{ "require", read_required, 0 },
	{ "suppressions", read_suppressions, 0 },
	{ NULL, NULL, 0 },
};
