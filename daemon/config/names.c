#include "config/names.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#define LONGEST_COMPARED 64
#define MOST_LISTED 12

const struct name severity_names[] = {
	{ "note", PV_NOTE },
	{ "warning", PV_WARNING },
	{ "error", PV_ERROR },
	{ NULL, 0 },
};

const struct name consumer_names[] = {
	{ "autofdo", PV_FOR_AUTOFDO },
	{ "bolt", PV_FOR_BOLT },
	{ "llvm-profgen", PV_FOR_LLVM_PROFGEN },
	{ "flamegraph", PV_FOR_FLAMEGRAPH },
	{ "none", PV_FOR_NONE },
	{ NULL, 0 },
};

const struct name option_type_names[] = {
	{ "count", PV_OPTION_COUNT },
	{ "percent", PV_OPTION_PERCENT },
	{ "flag", PV_OPTION_FLAG },
	{ "text", PV_OPTION_TEXT },
	{ NULL, 0 },
};

const char *name_of(const struct name *table, int value)
{
	while (table->name && table->value != value)
		table++;
	return table->name;
}

int name_value(const struct name *table, const char *name, int otherwise)
{
	while (table->name && g_strcmp0(table->name, name) != 0)
		table++;
	return table->name ? table->value : otherwise;
}

int name_parse(const struct name *table, const char *what, const char *text, int *ret,
	       char **ret_error)
{
	for (const struct name *entry = table; entry->name; entry++) {
		if (g_ascii_strcasecmp(entry->name, text) == 0) {
			*ret = entry->value;
			return 0;
		}
	}

	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

	for (const struct name *entry = table; entry->name; entry++)
		g_ptr_array_add(names, (void *)entry->name);
	*ret_error = name_unknown(what, text, (const char *const *)names->pdata);
	return -EINVAL;
}

static size_t edit_distance(const char *typed, const char *name)
{
	const size_t typed_length = strnlen(typed, LONGEST_COMPARED);
	const size_t name_length = strnlen(name, LONGEST_COMPARED);
	size_t row[LONGEST_COMPARED + 1];

	for (size_t j = 0; j <= name_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= typed_length; i++) {
		size_t diagonal = row[0];

		row[0] = i;
		for (size_t j = 1; j <= name_length; j++) {
			const bool differ = g_ascii_tolower(typed[i - 1]) != name[j - 1];
			const size_t best = MIN(MIN(row[j], row[j - 1]) + 1, diagonal + differ);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[name_length];
}

char *name_unknown(const char *what, const char *text, const char *const *candidates)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;
	size_t count = 0;

	for (; candidates[count]; count++) {
		const char *name = candidates[count];
		size_t distance = edit_distance(text, name);

		/* "deadbeef" is closer to deadbeef-address than its missing letters suggest. */
		if (strlen(text) >= 3 && strstr(name, text))
			distance = MIN(distance, 2);
		if (distance < least) {
			least = distance;
			nearest = name;
		}
	}
	if (!nearest)
		return g_strdup_printf("unknown %s '%.80s'", what, text);
	if (least <= MAX(2, strlen(nearest) / 3) || count > MOST_LISTED)
		return g_strdup_printf("unknown %s '%.80s'; did you mean '%s'?", what, text,
				       nearest);

	g_autofree char *all = g_strjoinv(", ", (char **)candidates);

	return g_strdup_printf("unknown %s '%.80s'; the choices are %s", what, text, all);
}
