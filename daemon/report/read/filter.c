#include "report/read/filter.h"

#include <string.h>

#include "config/suppression.h"

struct filter_key {
	char *name;
	GPtrArray *globs;
};

struct filter {
	GPtrArray *keys;
};

static void filter_key_free(void *data)
{
	struct filter_key *key = data;

	g_free(key->name);
	g_ptr_array_unref(key->globs);
	g_free(key);
}

struct filter *filter_new(void)
{
	struct filter *filter = g_new(struct filter, 1);

	filter->keys = g_ptr_array_new_with_free_func(filter_key_free);
	return filter;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;

	g_ptr_array_unref(filter->keys);
	g_free(filter);
}

static struct filter_key *key_named(struct filter *filter, const char *name)
{
	struct filter_key *key;

	for (size_t i = 0; i < filter->keys->len; i++) {
		key = filter->keys->pdata[i];
		if (g_str_equal(key->name, name))
			return key;
	}
	key = g_new(struct filter_key, 1);
	*key = (struct filter_key){ g_strdup(name), g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(filter->keys, key);
	return key;
}

static bool is_known_status(const char *glob, char **ret_error)
{
	int status;

	for (const struct name *known = status_names; known->name; known++)
		if (glob_matches(glob, known->name))
			return true;
	if (name_parse(status_names, "status", glob, &status, ret_error) == 0)
		*ret_error = g_strdup_printf("write '%s' in lower case", glob);
	return false;
}

int filter_add(struct filter *filter, const char *condition, char **ret_error)
{
	g_auto(GStrv) parts = g_strsplit(condition, "=", 2);

	if (!parts[0] || !parts[1] || !*g_strstrip(parts[0]) || !*g_strstrip(parts[1])) {
		*ret_error = g_strdup_printf(
			"'%.80s' is not KEY=GLOB, such as service=web or 'host=db-*'", condition);
		return -EINVAL;
	}
	if (g_str_equal(parts[0], "status") && !is_known_status(parts[1], ret_error))
		return -EINVAL;
	g_ptr_array_add(key_named(filter, parts[0])->globs, g_strdup(parts[1]));
	return 0;
}

static bool matches_text(const struct filter_key *key, const char *text)
{
	const bool is_path = g_str_equal(key->name, "image");

	for (size_t i = 0; i < key->globs->len; i++)
		if ((is_path ? glob_matches_path : glob_matches)(key->globs->pdata[i], text))
			return true;
	return false;
}

/* For each of the traits or checks, whether the key accepts it. A glob is tried once on each. */
static bool *accepted_by(const struct filter_key *key, const struct pairs *pairs, bool are_checks)
{
	bool *accepted = g_new0(bool, pairs_count(pairs) + 1);

	for (uint32_t i = 0; i < pairs_count(pairs); i++) {
		const struct pair *pair = pairs_at(pairs, i);

		if (g_str_equal(key->name, are_checks ? "check" : pair->name))
			accepted[i] = matches_text(key, are_checks ? pair->name : pair->value);
	}
	return accepted;
}

static bool has_any(const struct list *list, const bool *accepted)
{
	for (size_t i = 0; i < list->count; i++)
		if (accepted[list->items[i]])
			return true;
	return false;
}

/* A summary lists only the busiest images, and a finding may be about another. */
static bool blames_image(const struct filter_key *key, const struct fleet_finding *finding)
{
	for (; finding; finding = finding->next)
		if (matches_text(key, finding->image))
			return true;
	return false;
}

/* Moves the recordings that the key does not match to `rejected`, and keeps the others in order. */
static void narrow(const struct filter_key *key, const struct fleet *fleet, GPtrArray *recordings,
		   GPtrArray *rejected)
{
	g_autofree bool *traits = accepted_by(key, &fleet->traits, false);
	g_autofree bool *checks = accepted_by(key, &fleet->checks, true);
	const bool by_status = g_str_equal(key->name, "status");
	const bool by_image = g_str_equal(key->name, "image");
	int kept = 0;

	for (size_t i = 0; i < recordings->len; i++) {
		struct recording *recording = recordings->pdata[i];

		if (has_any(recording->traits, traits) || has_any(recording->failed, checks) ||
		    has_any(recording->noted, checks) ||
		    (by_status && matches_text(key, name_of(status_names, recording->status))) ||
		    (by_image && blames_image(key, recording->findings)))
			recordings->pdata[kept++] = recording;
		else
			g_ptr_array_add(rejected, recording);
	}
	g_ptr_array_set_size(recordings, kept);
}

static void add_hosts(GHashTable *hosts, const GPtrArray *recordings)
{
	for (size_t i = 0; i < recordings->len; i++)
		g_hash_table_add(hosts,
				 (void *)((const struct recording *)recordings->pdata[i])->host);
}

int filter_apply(const struct filter *filter, struct fleet *fleet, char **ret_error)
{
	g_autoptr(GPtrArray) rejected = g_ptr_array_new();
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < filter->keys->len; i++) {
		const struct filter_key *key = filter->keys->pdata[i];

		if (!g_str_equal(key->name, "status") &&
		    !fleet_has_attribute(fleet, key->name, ret_error))
			return -EINVAL;
	}
	for (size_t i = 0; i < filter->keys->len; i++) {
		narrow(filter->keys->pdata[i], fleet, fleet->recordings, rejected);
		narrow(filter->keys->pdata[i], fleet, fleet->left_out, rejected);
	}
	if (rejected->len == 0)
		return 0;

	/* A host that has moved on to another kernel no longer matches, but it is not silent. */
	add_hosts(hosts, fleet->recordings);
	add_hosts(hosts, fleet->left_out);
	for (size_t i = 0; i < rejected->len; i++) {
		struct recording *recording = rejected->pdata[i];

		if (g_hash_table_contains(hosts, recording->host))
			g_ptr_array_add(fleet->left_out, recording);
	}
	return 0;
}
