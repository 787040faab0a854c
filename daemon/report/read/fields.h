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

/* The fields that a report reads, with their JSON keys. */
/* clang-format off */
#define FOR_EACH_ENTRY_FIELD(ROW) \
	ROW(SCHEMA, "schema") ROW(TYPE, "type") ROW(ID, "id") ROW(TIME, "time") ROW(FILE, "file") \
	ROW(JUDGE, "_HOSTNAME") /* the machine that ran perfvet, which only the journal knows */ \
	ROW(VERDICT, "verdict") ROW(COMPLETE, "complete") ROW(HOST_ASSUMED, "host_assumed") \
	ROW(ERRORS, "errors") ROW(WARNINGS, "warnings") ROW(NOTES, "notes") ROW(FOR, "for") \
	ROW(RECORDING_ID, "recording_id") ROW(ERROR, "error") ROW(SUPPRESSED, "suppressed") \
	ROW(SAMPLES, "samples") ROW(TRACE_BYTES, "trace_bytes") \
	ROW(VERIFIED_PERCENT, "verified_percent") ROW(ROOTED_PERCENT, "rooted_percent") \
	ROW(NAMED_PERCENT, "named_percent") ROW(CHECK, "check") ROW(CAUSE, "cause") \
	ROW(SEVERITY, "severity") ROW(MESSAGE, "message") ROW(REMEDY, "remedy") \
	ROW(IMAGE, "image") ROW(WORKLOAD, "workload") \
	/* From here on they are objects and arrays, for fields_tree(). */ \
	ROW(LABELS, "labels") ROW(CHECKS, "checks") ROW(SKIPPED, "skipped") \
	ROW(IMAGES, "images") ROW(WORKLOADS, "workloads") ROW(EXAMPLES, "examples")

#define FIELD_ENUMERATOR(field, key) FIELD_##field,
enum entry_field {
	FIELD_ORIGIN, /* the first of one for each enum origin_field */
	FIELD_LAST_ORIGIN = ORIGIN_FIELD_COUNT - 1,
	FOR_EACH_ENTRY_FIELD(FIELD_ENUMERATOR)
	FIELD_COUNT,
};
/* clang-format on */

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

/* A field that is an object or an array. `*ret` is NULL if it is absent; false if not JSON. */
bool fields_tree(const struct fields *fields, enum entry_field field, const cJSON **ret);

/*
 * cJSON would end a string at \u0000. Returns JSON that says \x00 there, as escape_text() would, or
 * NULL if it needs no change. Free it.
 */
char *fields_spell_nuls(const char *json);

/* Its JSON key. */
const char *field_name(enum entry_field field);

#endif
