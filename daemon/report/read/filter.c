#include "report/read/filter.h"

#include <string.h>

#include "base/each.h"
#include "base/format.h"
#include "base/search.h"
#include "report/read/profile.h"

struct filter_key {
	const char *name;
	const GPtrArray *globs;
};

GHashTable *filter_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_ptr_array_unref);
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

int filter_add(GHashTable *filter, const char *condition, char **ret_error)
{
	g_auto(GStrv) parts = g_strsplit(condition, "=", 2);

	if (!parts[0] || !parts[1] || !*g_strstrip(parts[0]) || !*g_strstrip(parts[1]))
		return FAIL(ret_error, -EINVAL,
			    "'%.80s' is not KEY=GLOB, such as service=web or 'host=db-*'",
			    condition);
	if (g_str_equal(parts[0], "status") && !is_known_status(parts[1], ret_error))
		return -EINVAL;
	if (!g_hash_table_contains(filter, parts[0]))
		g_hash_table_insert(filter, g_strdup(parts[0]),
				    g_ptr_array_new_with_free_func(g_free));
	g_ptr_array_add(g_hash_table_lookup(filter, parts[0]), g_strdup(parts[1]));
	return 0;
}

static bool matches_text(const struct filter_key *key, const char *text)
{
	const bool is_path = g_str_equal(key->name, "image");

	for (size_t i = 0; text && i < key->globs->len; i++)
		if ((is_path ? glob_matches_path : glob_matches)(key->globs->pdata[i], text))
			return true;
	return false;
}

/* For each of the facets or checks, whether the key accepts it. A glob is tried once on each. */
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
		if (finding->severity > PV_NOTE && matches_text(key, finding->image))
			return true;
	return false;
}

/* Whether the check has examined every profile, so that it was skipped only for others. */
static bool examined_all(struct fleet *fleet, const struct recording *recording, const char *check)
{
	const struct pair *known =
		g_hash_table_lookup(fleet->checks.set, &(struct pair){ .name = check });

	for (size_t i = 0; known && i < recording->profile_count; i++)
		if (!list_has(recording->profiles[i].examined, known->number))
			return false;
	return known != NULL;
}

/* Leaves in the recording only what concerns the workloads that match; false if none does. */
static bool keep_workloads(const struct filter_key *key, struct fleet *fleet,
			   struct recording *recording, const bool *facets)
{
	const struct list *reasons = recording->reasons, *whole_facets = recording->whole.facets;
	uint32_t kept = 0;

	for (size_t i = 0; i < recording->profile_count; i++)
		if (has_any(recording->profiles[i].facets, facets))
			recording->profiles[kept++] = recording->profiles[i];
	if (kept == 0)
		return false;
	recording->profile_count = kept;
	recording->whole = profiles_join(fleet, recording->profiles, kept);
	if (kept > 1)
		recording->whole.facets = whole_facets;
	for (struct fleet_finding **link = &recording->findings; *link;)
		if ((*link)->workload && !matches_text(key, (*link)->workload))
			*link = (*link)->next;
		else
			link = &(*link)->next;
	for (size_t i = 0; i < reasons->count; i++)
		if (!examined_all(fleet, recording,
				  pairs_at(&fleet->reasons, reasons->items[i])->name))
			fleet_add_item(fleet, reasons->items[i]);
	recording->reasons = fleet_end_list(fleet);
	return true;
}

/* Moves the recordings that the key does not match to `rejected`, and keeps the others in order. */
static void narrow(const struct filter_key *key, struct fleet *fleet, GPtrArray *recordings,
		   GPtrArray *rejected)
{
	g_autofree bool *facets = accepted_by(key, &fleet->facets, false);
	g_autofree bool *checks = accepted_by(key, &fleet->checks, true);
	const bool by_status = g_str_equal(key->name, "status");
	const bool by_image = g_str_equal(key->name, "image");
	const bool by_workload = g_str_equal(key->name, "workload");
	int kept = 0;

	FOR_EACH_POINTER (struct recording, recording, recordings) {
		const struct profile *whole = &recording->whole;

		if (by_workload && recording_is_split(recording)
			    ? keep_workloads(key, fleet, recording, facets)
			    : has_any(whole->facets, facets) || has_any(whole->failed, checks) ||
				      has_any(whole->noted, checks) ||
				      (by_status &&
				       matches_text(key, name_of(status_names, whole->status))) ||
				      (by_image && blames_image(key, recording->findings)))
			recordings->pdata[kept++] = recording;
		else
			g_ptr_array_add(rejected, recording);
	}
	g_ptr_array_set_size(recordings, kept);
}

static void add_hosts(GHashTable *hosts, const GPtrArray *recordings)
{
	FOR_EACH_POINTER (const struct recording, recording, recordings)
		g_hash_table_add(hosts, (void *)recording->host);
}

/* "status" and "check" are about the workloads that are left, so "workload" goes first. */
static int compare_keys(const void *a, const void *b)
{
	return COMPARE(g_str_equal(b, "workload"), g_str_equal(a, "workload")) ?: strcmp(a, b);
}

int filter_apply(GHashTable *filter, struct fleet *fleet, char **ret_error)
{
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(filter), compare_keys);
	g_autoptr(GPtrArray) rejected = g_ptr_array_new();
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

	for (const GList *name = names; name; name = name->next)
		if (!g_str_equal(name->data, "status") &&
		    !fleet_has_attribute(fleet, name->data, ret_error))
			return -EINVAL;
	for (const GList *name = names; name; name = name->next) {
		const struct filter_key key = { name->data,
						g_hash_table_lookup(filter, name->data) };

		narrow(&key, fleet, fleet->recordings, rejected);
		narrow(&key, fleet, fleet->left_out, rejected);
	}

	/* A host that has moved on to another kernel no longer matches, but it is not silent. */
	add_hosts(hosts, fleet->recordings);
	add_hosts(hosts, fleet->left_out);
	FOR_EACH_POINTER (struct recording, recording, rejected)
		if (g_hash_table_contains(hosts, recording->host))
			g_ptr_array_add(fleet->left_out, recording);
	return 0;
}
