#include "verdict/entry.h"

#include "base/shell_word.h"
#include "verdict/encode.h"

json_object *entry_member(json_object *entry, const char *key, json_type type)
{
	json_object *member = json_object_object_get(entry, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *entry_text(json_object *entry, const char *key)
{
	return json_object_get_string(entry_member(entry, key, json_type_string));
}

uint64_t entry_count(json_object *entry, const char *key)
{
	return json_object_get_uint64(entry_member(entry, key, json_type_int));
}

bool entry_flag(json_object *entry, const char *key)
{
	return json_object_get_boolean(entry_member(entry, key, json_type_boolean));
}

double entry_figure(json_object *entry, const char *key)
{
	json_object *value = json_object_object_get(entry, key);

	return value ? json_object_get_double(value) : -1;
}

static char *as_argument_before(const char *path, char next)
{
	g_autofree char *word = shell_path(path);

	return g_strdup_printf(" %s %c", word, next);
}

void entry_set_file(json_object *entry, const char *path)
{
	/* In a command, an option or a pipe follows the recording. */
	for (const char *next = "-|";
	     *next && entry_text(entry, "remedy") && entry_text(entry, "file"); next++) {
		g_autoptr(GString) remedy = g_string_new(entry_text(entry, "remedy"));
		g_autofree char *before = as_argument_before(entry_text(entry, "file"), *next);
		g_autofree char *after = as_argument_before(path, *next);

		if (g_string_replace(remedy, before, after, 0) > 0)
			encode_text(entry, "remedy", remedy->str);
	}
	encode_text(entry, "file", path);
}
