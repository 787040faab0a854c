#include "config/keys.h"

#include "base/each.h"
#include "config/labels.h"
#include "config/value.h"

int keys_verify(const struct node *map, const struct key *keys, const struct key *more_keys,
		char **ret_error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, NULL, true);

	if (node_expect(map, NODE_MAP, ret_error) < 0)
		return -EINVAL;

	for (; keys->name; keys++)
		g_ptr_array_add(known, (void *)keys->name);
	for (; more_keys && more_keys->name; more_keys++)
		g_ptr_array_add(known, (void *)more_keys->name);

	const char *const *names = (const char *const *)known->pdata;

	FOR_EACH_POINTER (const struct node, key, map->keys) {
		if (!g_strv_contains(names, key->text)) {
			g_autofree char *error = name_unknown("key", key->text, names);

			return node_fail(key, ret_error, "%s", error);
		}
	}
	return 0;
}

int keys_apply(const struct node *map, const struct key *keys, void *target, char **ret_error)
{
	for (const struct key *key = keys; key->name; key++) {
		const struct node *value = node_member(map, key->name);

		if (key->read && value && value->kind != NODE_EMPTY &&
		    key->read(value, (char *)target + key->offset, ret_error) < 0)
			return -EINVAL;
	}
	return 0;
}

static void replace(char **string, char *replacement)
{
	g_free(*string);
	*string = replacement;
}

int key_text(const struct node *value, void *text, char **ret_error)
{
	if (node_expect(value, NODE_SCALAR, ret_error) < 0)
		return -EINVAL;
	if (!*value->text)
		return node_fail(value, ret_error, "the value is empty");

	replace(text, g_strdup(value->text));
	return 0;
}

int key_flag(const struct node *value, void *flag, char **ret_error)
{
	if (node_expect(value, NODE_SCALAR, ret_error) < 0)
		return -EINVAL;
	return node_blame(value, value_flag(value->text, flag, ret_error), ret_error);
}

int key_duration(const struct node *value, void *usec, char **ret_error)
{
	if (node_expect(value, NODE_SCALAR, ret_error) < 0)
		return -EINVAL;
	return node_blame(value, value_duration(value->text, usec, ret_error), ret_error);
}

int key_path(const struct node *value, void *path, char **ret_error)
{
	g_autofree char *text = NULL;

	if (key_text(value, &text, ret_error) < 0)
		return -EINVAL;

	if (g_str_has_prefix(text, "~/"))
		replace(&text, g_build_filename(g_get_home_dir(), text + 2, NULL));
	replace(path, g_canonicalize_filename(text, value->document->base_dir));
	return 0;
}

int key_labels(const struct node *value, void *labels, char **ret_error)
{
	if (node_expect(value, NODE_MAP, ret_error) < 0)
		return -EINVAL;

	for (size_t i = 0; i < value->keys->len; i++) {
		const struct node *name = value->keys->pdata[i];
		char *text = NULL;

		if (!label_name_valid(name->text))
			return node_fail(name, ret_error,
					 "'%.80s' is no label name; " LABEL_NAME_RULE, name->text);
		if (key_text(value->values->pdata[i], &text, ret_error) < 0)
			return -EINVAL;
		g_hash_table_insert(*(GHashTable **)labels, g_strdup(name->text), text);
	}
	return 0;
}

int key_choice(const struct node *value, const struct name *table, const char *what, void *choice,
	       char **ret_error)
{
	if (node_expect(value, NODE_SCALAR, ret_error) < 0)
		return -EINVAL;
	return node_blame(value, name_parse(table, what, value->text, choice, ret_error),
			  ret_error);
}

int key_each(const struct node *list, int (*read)(const struct node *, void *, char **),
	     GPtrArray *strings, char **ret_error)
{
	g_ptr_array_set_size(strings, 0);
	FOR_EACH_ITEM (item, list) {
		g_autofree char *string = NULL;

		if (read(item, &string, ret_error) < 0)
			return -EINVAL;
		g_ptr_array_add(strings, g_steal_pointer(&string));
	}
	return 0;
}
