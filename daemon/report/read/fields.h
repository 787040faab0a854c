/*
 * What a report wants of one finding or summary, whether it came from JSON or from the journal.
 * cJSON parses it: a report reads gigabytes, and json-c takes three times as long.
 */
#ifndef PERFVET_REPORT_READ_FIELDS_H
#define PERFVET_REPORT_READ_FIELDS_H

#include <cJSON.h>
#include <glib.h>
#include <stdbool.h>

#include "base/origin.h"

enum entry_field {
	FIELD_SCHEMA,
	FIELD_TYPE,
	FIELD_ID,
	FIELD_RECORDING_ID,
	FIELD_TIME,
	FIELD_FILE,
	FIELD_JUDGE, /* the machine that ran perfvet, which only the journal knows */

	FIELD_ORIGIN, /* the first of one for each enum origin_field */

	FIELD_VERDICT = FIELD_ORIGIN + ORIGIN_FIELD_COUNT,
	FIELD_HOST_ASSUMED,
	FIELD_COMPLETE,
	FIELD_ERROR,
	FIELD_ERRORS,
	FIELD_WARNINGS,
	FIELD_NOTES,
	FIELD_SUPPRESSED,
	FIELD_FOR,
	FIELD_SAMPLES,
	FIELD_TRACE_BYTES,
	FIELD_VERIFIED_PERCENT,
	FIELD_ROOTED_PERCENT,
	FIELD_NAMED_PERCENT,

	FIELD_CHECK,
	FIELD_CAUSE,
	FIELD_SEVERITY,
	FIELD_MESSAGE,
	FIELD_REMEDY,
	FIELD_IMAGE,

	/* From here on they are objects and arrays, for fields_tree(). */
	FIELD_LABELS,
	FIELD_CHECKS,
	FIELD_SKIPPED,
	FIELD_IMAGES,
	FIELD_EXAMPLES,
	FIELD_COUNT,
};

struct fields {
	const char *values[FIELD_COUNT]; /* NULL if absent, or if it is in `trees` */
	const cJSON *trees[FIELD_COUNT]; /* the journal has these as JSON text, in `values` */
	bool from_journal;
	bool elided; /* journalctl wrote null for a long value */
	struct obstack *arena; /* for whatever lasts as long as this entry */
	void *arena_start;
};

void fields_init(struct fields *fields);
void fields_done(struct fields *fields);

/* Starts the next entry. */
void fields_clear(struct fields *fields);

/* Takes NAME=VALUE as sd-journal gives it. */
void fields_take_journal(struct fields *fields, const char *data, size_t size);

/*
 * Takes an object as perfvet or `journalctl -o json` writes it, from text that has a NUL at `end`.
 * Returns what follows the object, or NULL with `ret_fault` at the place where it stops being JSON.
 */
const char *fields_take_json(struct fields *fields, const char *text, const char *end,
			     const char **ret_fault);

/*
 * A field that is an object or an array. `*ret` is NULL if it is absent; false if it is not JSON.
 */
bool fields_tree(const struct fields *fields, enum entry_field field, const cJSON **ret);

/*
 * cJSON would end a string at \u0000. Returns JSON that says \x00 there, as escape_text() would, or
 * NULL if it needs no change. Free it.
 */
char *fields_spell_nuls(const char *json);

/* Its JSON key. */
const char *field_name(enum entry_field field);

#endif
