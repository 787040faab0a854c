#include "config/labels.h"

#include <errno.h>
#include <string.h>

#include "base/format.h"

#define LONGEST_LABEL_NAME 32

bool label_name_valid(const char *name)
{
	const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

	return g_ascii_islower(name[0]) && !name[length] && length <= LONGEST_LABEL_NAME;
}

GHashTable *labels_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void insert_copy(void *name, void *value, void *labels)
{
	g_hash_table_insert(labels, g_strdup(name), g_strdup(value));
}

void labels_merge(GHashTable *labels, GHashTable *more)
{
	if (more)
		g_hash_table_foreach(more, insert_copy, labels);
}

GList *labels_names(GHashTable *labels)
{
	return g_list_sort(g_hash_table_get_keys(labels), (GCompareFunc)g_strcmp0);
}

/* Turns the {name} at `text` into a group. Returns what follows it, or NULL. */
static const char *translate_label(const char *text, GString *regex, GPtrArray *names,
				   char **ret_error)
{
	const size_t length = strcspn(text + 1, "}");
	g_autofree char *name = g_strndup(text + 1, length);

	if (!text[1 + length])
		return FAIL(ret_error, NULL, "a { is not closed");
	if (!label_name_valid(name))
		return FAIL(ret_error, NULL, "'%.80s' is no label name; " LABEL_NAME_RULE, name);
	if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		return FAIL(ret_error, NULL, "{%s} occurs twice", name);
	g_string_append(regex, "([^/]+)");
	g_ptr_array_add(names, g_steal_pointer(&name));
	return text + length + 2;
}

static GRegex *compile(const char *text, GPtrArray *names, char **ret_error)
{
	g_autoptr(GString) regex = g_string_new("^");
	g_autoptr(GError) error = NULL;

	while (*text) {
		if (*text == '{') {
			text = translate_label(text, regex, names, ret_error);
			if (!text)
				return NULL;
		} else if (g_str_has_prefix(text, "**/")) {
			g_string_append(regex, "(?:.*/)?");
			text += strlen("**/");
		} else if (*text == '*') {
			g_string_append(regex, "[^/]*");
			text += strspn(text, "*");
		} else {
			g_string_append_printf(regex, "\\x%02x", (unsigned char)*text++);
		}
	}
	if (!g_str_has_suffix(regex->str, "\\x2f"))
		g_string_append(regex, "(?:/|\\z)");

	GRegex *compiled = g_regex_new(regex->str, G_REGEX_RAW | G_REGEX_DOTALL, 0, &error);

	if (!compiled)
		*ret_error = g_strdup("the pattern is too long");
	return compiled;
}

int label_pattern_verify(const char *pattern, char **ret_error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GRegex) regex = compile(pattern, names, ret_error);

	if (!regex)
		return -EINVAL;
	if (names->len == 0 || *pattern == '/')
		return FAIL(ret_error, -EINVAL,
			    "write a path relative to the spool with labels in braces, "
			    "such as \"{service}/{release}/*\"");
	return 0;
}

void label_pattern_match(const char *pattern, const char *path, GHashTable *labels)
{
	g_autofree char *error = NULL;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GRegex) regex = compile(pattern, names, &error);
	g_autoptr(GMatchInfo) match = NULL;

	if (!regex || !g_regex_match(regex, path, 0, &match))
		return;

	for (unsigned i = 0; i < names->len; i++)
		g_hash_table_insert(labels, g_strdup(names->pdata[i]),
				    g_match_info_fetch(match, (int)i + 1));
}
