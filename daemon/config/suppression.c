#include "config/suppression.h"

#include <string.h>

#include "base/each.h"
#include "config/labels.h"

static int read_day(const struct node *value, void *day, char **ret_error)
{
	g_autofree char *text = NULL;

	if (key_text(value, &text, ret_error) < 0)
		return -EINVAL;

	/* Only the year-first order is unambiguous, and it compares as text. */
	g_autofree char *midnight = g_strconcat(g_strdelimit(text, "/.", '-'), "T00:00:00Z", NULL);
	g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(midnight, NULL);

	if (!date || strlen(text) != strlen("YYYY-MM-DD") || text[4] != '-' || text[7] != '-')
		return node_fail(value, ret_error, "'%.80s' is not a date written as YYYY-MM-DD",
				 value->text);
	*(char **)day = g_steal_pointer(&text);
	return 0;
}

#define MEMBER(name) offsetof(struct suppression, name)
#define ORIGIN_GLOB(field, key)                                         \
	{                                                               \
		key, key_text, MEMBER(globs[SUPPRESS_ORIGIN + (field)]) \
	}

const struct key suppression_keys[] = {
	[SUPPRESS_CHECK] = { "check", key_text, MEMBER(globs[SUPPRESS_CHECK]) },
	[SUPPRESS_CAUSE] = { "cause", key_text, MEMBER(globs[SUPPRESS_CAUSE]) },
	[SUPPRESS_FILE] = { "file", key_text, MEMBER(globs[SUPPRESS_FILE]) },
	[SUPPRESS_WORKLOAD] = { "workload", key_text, MEMBER(globs[SUPPRESS_WORKLOAD]) },
	[SUPPRESS_IMAGE] = { "image", key_text, MEMBER(globs[SUPPRESS_IMAGE]) },
	FOR_EACH_ORIGIN_FIELD(ORIGIN_GLOB),
	{ "labels", key_labels, MEMBER(labels) },
	{ "reason", key_text, MEMBER(reason) },
	{ "until", read_day, MEMBER(until) },
	{ NULL, NULL, 0 },
};

static void suppression_clear(void *data)
{
	struct suppression *suppression = data;

	for (size_t i = 0; i < SUPPRESS_FIELD_COUNT; i++)
		g_free(suppression->globs[i]);
	g_hash_table_unref(suppression->labels);
	g_free(suppression->reason);
	g_free(suppression->until);
}

void suppression_free(struct suppression *suppression)
{
	if (suppression)
		g_rc_box_release_full(suppression, suppression_clear);
}

int suppression_read(const struct node *map, struct suppression **ret, char **ret_error)
{
	AUTO(suppression) suppression = g_rc_box_new0(struct suppression);

	suppression->labels = labels_new();
	if (keys_verify(map, suppression_keys, NULL, ret_error) < 0 ||
	    keys_apply(map, suppression_keys, suppression, ret_error) < 0)
		return -EINVAL;

	const struct node *labels = node_member(map, "labels");
	bool selective = g_hash_table_size(suppression->labels) > 0;

	/* A forgotten value would widen the suppression without a word. */
	if (labels && !selective)
		return node_fail(labels, ret_error, "name a label, as in {service: web}");
	for (size_t i = 0; i < SUPPRESS_FIELD_COUNT; i++) {
		const struct node *value = node_member(map, suppression_keys[i].name);

		if (value && node_expect(value, NODE_SCALAR, ret_error) < 0)
			return -EINVAL;
		selective |= value != NULL;
	}
	if (!selective)
		return node_fail(map, ret_error, "say what to suppress, such as 'check: ID'");
	if (!suppression->reason)
		return node_fail(map, ret_error, "a suppression needs a 'reason'");

	*ret = g_steal_pointer(&suppression);
	return 0;
}

bool suppression_expired(const struct suppression *suppression, uint64_t now_usec)
{
	if (!suppression->until)
		return false;

	g_autoptr(GDateTime) now =
		g_date_time_new_from_unix_utc((gint64)(now_usec / G_USEC_PER_SEC));
	g_autofree char *today = g_date_time_format(now, "%F");

	return strcmp(today, suppression->until) > 0;
}

/* A NULL field matches no glob. */
static bool matches(const struct suppression *suppression,
		    const char *const fields[SUPPRESS_FIELD_COUNT], GHashTable *labels)
{
	void *name;
	void *label_glob;

	for (size_t i = 0; i < SUPPRESS_FIELD_COUNT; i++) {
		const char *glob = suppression->globs[i];
		const bool is_path =
			i == SUPPRESS_FILE || i == SUPPRESS_WORKLOAD || i == SUPPRESS_IMAGE;

		if (glob && !(is_path ? glob_matches_path : glob_matches)(glob, fields[i]))
			return false;
	}
	FOR_EACH_IN_TABLE (suppression->labels, &name, &label_glob)
		if (!glob_matches(label_glob, g_hash_table_lookup(labels, name)))
			return false;
	return true;
}

bool suppression_scope_covers(const struct suppression_scope *scope, const struct result *result,
			      const struct finding *finding)
{
	const char *host = result->origin[ORIGIN_HOST];
	const char *fields[SUPPRESS_FIELD_COUNT] = {
		[SUPPRESS_CHECK] = finding->check,
		[SUPPRESS_CAUSE] = finding->cause,
		[SUPPRESS_FILE] = scope->path,
		[SUPPRESS_WORKLOAD] = result_workload_of(result, finding),
		[SUPPRESS_IMAGE] = finding->image,
	};

	for (size_t i = 0; i < ORIGIN_FIELD_COUNT; i++)
		fields[SUPPRESS_ORIGIN + i] = result->origin[i];
	if ((!host || !*host) && scope->assumed_host)
		fields[SUPPRESS_ORIGIN + ORIGIN_HOST] = scope->assumed_host;
	FOR_EACH_POINTER (const struct suppression, suppression, scope->suppressions)
		if (matches(suppression, fields, scope->labels) &&
		    !suppression_expired(suppression, scope->now_usec))
			return true;
	return false;
}
