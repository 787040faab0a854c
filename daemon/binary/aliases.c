#include "binary/aliases.h"

#include "binary/demangle.h"

/* One with a size is preferred, and then the name that a user would type. */
static bool is_better(const struct alias *alias, const struct alias *than)
{
	if (!alias->size != !than->size)
		return alias->size;
	return strspn(alias->name, "_") < strspn(than->name, "_");
}

/*
 * C has weak names, and those that are reserved to the implementation, in order to give a function
 * more than one. Allocators do the same with operators new and delete.
 */
static bool is_deliberate(const struct alias *alias)
{
	if (g_str_has_prefix(alias->name, "_Z"))
		return alias->name[2] == 'n' || alias->name[2] == 'd';
	return !g_str_has_prefix(alias->name, "_R") && (alias->weak || alias->name[0] == '_');
}

/* The function's own name: without scopes, template arguments, a version or a clone's suffix. */
static char *stem_of(const char *name)
{
	g_autofree char *demangled = demangle(name);
	GString *stem = g_string_new(NULL);
	unsigned depth = 0;

	for (const char *at = demangled ?: name; *at && (depth || !strchr(".@[", *at)); at++) {
		if (*at == '<' || (depth && *at == '>' && at[-1] != '-'))
			depth += *at == '<' ? 1 : -1U;
		else if (!depth && *at == ':')
			g_string_truncate(stem, 0);
		else if (!depth)
			g_string_append_c(stem, *at);
	}
	return g_string_free(stem, false);
}

static const struct alias *find_rival(const struct alias *best, const struct alias *aliases,
				      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_deliberate(&aliases[i]))
			return NULL;

	g_autofree char *own = stem_of(best->name);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *other = stem_of(aliases[i].name);

		if (aliases[i].size == best->size && !strstr(own, other) && !strstr(other, own))
			return &aliases[i];
	}
	return NULL;
}

struct symbol aliases_settle(const struct alias *aliases, size_t count)
{
	const struct alias *best = aliases;

	for (size_t i = 1; i < count; i++)
		if (is_better(&aliases[i], best))
			best = &aliases[i];

	const struct alias *rival =
		count > 1 && best->size ? find_rival(best, aliases, count) : NULL;
	struct symbol symbol = { best->start, best->size, best->name, NULL };

	if (rival)
		symbol.rival =
			g_memdup2(&(struct symbol){ best->start, rival->size, rival->name, NULL },
				  sizeof(symbol));
	return symbol;
}
