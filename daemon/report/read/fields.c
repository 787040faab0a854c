#include "report/read/fields.h"

#include <obstack.h>
#include <string.h>

#define ARENA_BYTES (64 * 1024)
#define JOURNAL_PREFIX "PERFVET_"

/* clang-format off */
#define ORIGIN_ROW(field, key) { key, sizeof(key) - 1 }
#define FIELD_ROW(field, key) ORIGIN_ROW(field, key),
/* clang-format on */

static const struct field_key {
	const char *text;
	size_t length;
} keys[FIELD_COUNT] = { FOR_EACH_ORIGIN_FIELD(ORIGIN_ROW), FOR_EACH_ENTRY_FIELD(FIELD_ROW) };

const char *field_name(enum entry_field field)
{
	return keys[field].text;
}

/*
 * cJSON allocates hundreds of blocks for a summary, and malloc() and free() would take a third of a
 * report's time. Its hooks have no argument, so whoever calls it first says here where they go.
 */
static _Thread_local struct obstack *json_arena;

static void *allocate_json(size_t size)
{
	return obstack_alloc(json_arena, (int)size);
}

static void leave_to_arena(G_GNUC_UNUSED void *block)
{
}

/* Not at start-up, since a plug-in may use cJSON too. No report runs one. */
static void *install_hooks(G_GNUC_UNUSED void *unused)
{
	cJSON_InitHooks(&(cJSON_Hooks){ allocate_json, leave_to_arena });
	return NULL;
}

void fields_init(struct fields *fields)
{
	static GOnce once = G_ONCE_INIT;

	g_once(&once, install_hooks, NULL);
	*fields = (struct fields){ .arena = g_new(struct obstack, 1) };
	obstack_specify_allocation(fields->arena, ARENA_BYTES, 0, g_malloc, g_free);
	fields->arena_start = obstack_alloc(fields->arena, 0);
}

void fields_done(struct fields *fields)
{
	obstack_free(fields->arena, NULL);
	g_free(fields->arena);
}

void fields_clear(struct fields *fields)
{
	obstack_free(fields->arena, fields->arena_start);
	*fields = (struct fields){ .arena = fields->arena,
				   .arena_start = obstack_alloc(fields->arena, 0) };
}

/* FIELD_COUNT if the name is of no interest. */
static enum entry_field field_named(const char *name, size_t length)
{
	const size_t prefix = strlen(JOURNAL_PREFIX);
	const bool prefixed = length > prefix && memcmp(name, JOURNAL_PREFIX, prefix) == 0;
	enum entry_field field;

	if (prefixed) {
		name += prefix;
		length -= prefix;
	}
	for (field = 0; field < FIELD_COUNT; field++) {
		const struct field_key *key = &keys[field];

		if (key->length == length && (key->text[0] | ' ') == (name[0] | ' ') &&
		    (prefixed ? g_ascii_strncasecmp(key->text, name, length)
			      : memcmp(key->text, name, length)) == 0)
			break;
	}
	return field;
}

static const char *keep_text(struct fields *fields, const char *text, size_t length)
{
	char *copy = obstack_alloc(fields->arena, (int)length + 1);

	copy[length] = '\0';
	return memcpy(copy, text, length);
}

void fields_take_journal(struct fields *fields, const char *data, size_t size)
{
	const char *equals = memchr(data, '=', size);
	const enum entry_field field =
		equals ? field_named(data, (size_t)(equals - data)) : FIELD_COUNT;

	fields->from_journal = true;
	if (field < FIELD_COUNT)
		fields->values[field] =
			keep_text(fields, equals + 1, (size_t)(data + size - equals - 1));
}

char *fields_spell_nuls(const char *json)
{
	if (!strstr(json, "\\u0000"))
		return NULL;

	/* An escaped backslash starts no escape. */
	g_autoptr(GRegex) nul =
		g_regex_new("\\\\\\\\(*SKIP)(*FAIL)|\\\\u0000", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(nul, json, -1, 0, "\\\\x00", 0, NULL);
}

/* NULL for null, and JSON for anything else but a string. */
static const char *text_of(struct fields *fields, const cJSON *value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (cJSON_IsString(value) || cJSON_IsNull(value))
		return value->valuestring;
	/* Summaries are full of numbers, and cJSON prints each as a double and reads it back. */
	if (cJSON_IsNumber(value) && value->valuedouble == value->valueint) {
		const int length = g_snprintf(digits, sizeof(digits), "%d", value->valueint);

		return keep_text(fields, digits, (size_t)length);
	}
	if (cJSON_IsNumber(value)) {
		g_ascii_formatd(digits, sizeof(digits), "%.15g", value->valuedouble);
		return keep_text(fields, digits, strlen(digits));
	}
	return cJSON_PrintUnformatted(value);
}

static void take_member(struct fields *fields, const cJSON *member)
{
	const char *name = member->string;
	const enum entry_field field = field_named(name, strlen(name));

	if (field == FIELD_COUNT) {
		fields->from_journal |= g_str_equal(name, "__CURSOR");
		return;
	}

	const bool is_tree = field >= FIELD_LABELS && member->type & (cJSON_Object | cJSON_Array);

	fields->trees[field] = is_tree ? member : NULL;
	fields->values[field] = is_tree ? NULL : text_of(fields, member);
	fields->elided |= name[0] == JOURNAL_PREFIX[0] && cJSON_IsNull(member);
}

const char *fields_take_json(struct fields *fields, const char *text, const char *end,
			     const char **ret_fault)
{
	const char *stop = text;

	json_arena = fields->arena;

	cJSON *object = *text == '{' ? cJSON_ParseWithLengthOpts(text, (size_t)(end - text) + 1,
								 &stop, false)
				     : NULL;

	if (!object) {
		*ret_fault = stop;
		return NULL;
	}
	for (const cJSON *member = object->child; member; member = member->next)
		take_member(fields, member);
	return stop;
}

bool fields_tree(const struct fields *fields, enum entry_field field, const cJSON **ret)
{
	const char *text = fields->values[field];

	*ret = fields->trees[field];
	if (!text)
		return true;

	g_autofree char *spelt = fields_spell_nuls(text);

	json_arena = fields->arena;
	*ret = cJSON_Parse(spelt ?: text);
	return *ret != NULL;
}
