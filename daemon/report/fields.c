#include "report/fields.h"

#include <string.h>

#define JOURNAL_PREFIX "PERFVET_"
#define KEY(text)                      \
	{                              \
		text, sizeof(text) - 1 \
	}

static const struct key {
	const char *text;
	size_t length;
} keys[FIELD_COUNT] = {
	[FIELD_SCHEMA] = KEY("schema"),
	[FIELD_TYPE] = KEY("type"),
	[FIELD_ID] = KEY("id"),
	[FIELD_RECORDING_ID] = KEY("recording_id"),
	[FIELD_TIME] = KEY("time"),
	[FIELD_FILE] = KEY("file"),
	[FIELD_JUDGE] = KEY("_HOSTNAME"),
	[FIELD_HOST] = KEY("host"),
	[FIELD_KERNEL] = KEY("kernel"),
	[FIELD_RECORDER] = KEY("recorder"),
	[FIELD_CPU_MODEL] = KEY("cpu_model"),
	[FIELD_ARCH] = KEY("arch"),
	[FIELD_LABELS] = KEY("labels"),
	[FIELD_VERDICT] = KEY("verdict"),
	[FIELD_ERROR] = KEY("error"),
	[FIELD_ERRORS] = KEY("errors"),
	[FIELD_WARNINGS] = KEY("warnings"),
	[FIELD_NOTES] = KEY("notes"),
	[FIELD_SUPPRESSED] = KEY("suppressed"),
	[FIELD_VERIFIED_PERCENT] = KEY("verified_percent"),
	[FIELD_CHECKS] = KEY("checks"),
	[FIELD_SKIPPED] = KEY("skipped"),
	[FIELD_IMAGES] = KEY("images"),
	[FIELD_CHECK] = KEY("check"),
	[FIELD_CAUSE] = KEY("cause"),
	[FIELD_SEVERITY] = KEY("severity"),
	[FIELD_MESSAGE] = KEY("message"),
	[FIELD_REMEDY] = KEY("remedy"),
	[FIELD_IMAGE] = KEY("image"),
	[FIELD_EXAMPLES] = KEY("examples"),
};

void fields_init(struct fields *fields)
{
	*fields = (struct fields){ .arena = g_string_chunk_new(16 * 1024) };
}

void fields_done(struct fields *fields)
{
	g_string_chunk_free(fields->arena);
}

void fields_clear(struct fields *fields)
{
	g_string_chunk_clear(fields->arena);
	*fields = (struct fields){ .arena = fields->arena };
}

const char *field_name(enum field field)
{
	return keys[field].text;
}

/* FIELD_COUNT if the name is of no interest. */
static enum field field_named(const char *name, size_t length)
{
	const size_t prefix = strlen(JOURNAL_PREFIX);
	const bool prefixed = length > prefix && memcmp(name, JOURNAL_PREFIX, prefix) == 0;
	enum field field;

	if (prefixed) {
		name += prefix;
		length -= prefix;
	}
	for (field = 0; field < FIELD_COUNT; field++) {
		const struct key *key = &keys[field];

		if (key->length == length && (key->text[0] | ' ') == (name[0] | ' ') &&
		    (prefixed ? g_ascii_strncasecmp(key->text, name, length)
			      : memcmp(key->text, name, length)) == 0)
			break;
	}
	return field;
}

void fields_take_journal(struct fields *fields, const char *data, size_t size)
{
	const char *equals = memchr(data, '=', size);
	const enum field field = equals ? field_named(data, (size_t)(equals - data)) : FIELD_COUNT;

	fields->from_journal = true;
	if (field < FIELD_COUNT)
		fields->values[field] = g_string_chunk_insert_len(fields->arena, equals + 1,
								  data + size - equals - 1);
}

const char *fields_take_json(struct fields *fields, const char *text, const char **ret_fault)
{
	struct token key, value;
	struct scan scan;
	int r = scan_open(&scan, text, '{') ? 1 : -1;

	while (r > 0 && (r = scan_member(&scan, &key, &value)) > 0) {
		const enum field field = field_named(key.text, key.length);

		fields->from_journal |= token_is(&key, "__CURSOR");
		if (field == FIELD_COUNT)
			continue;
		fields->values[field] = token_text(&value, fields->arena);
		fields->elided |= value.kind == TOKEN_NULL && key.text[0] == JOURNAL_PREFIX[0];
	}
	if (r == 0)
		return scan.at;
	*ret_fault = scan.at;
	return NULL;
}
