/* What a report wants of one finding or summary, whether it came from JSON or from the journal. */
#ifndef PERFVET_REPORT_FIELDS_H
#define PERFVET_REPORT_FIELDS_H

#include "report/scan.h"

enum field {
	FIELD_SCHEMA,
	FIELD_TYPE,
	FIELD_ID,
	FIELD_RECORDING_ID,
	FIELD_TIME,
	FIELD_FILE,
	FIELD_JUDGE, /* the machine that ran perfvet, which only the journal knows */

	FIELD_HOST,
	FIELD_KERNEL,
	FIELD_RECORDER,
	FIELD_CPU_MODEL,
	FIELD_ARCH,
	FIELD_LABELS,

	FIELD_VERDICT,
	FIELD_ERROR,
	FIELD_ERRORS,
	FIELD_WARNINGS,
	FIELD_NOTES,
	FIELD_SUPPRESSED,
	FIELD_VERIFIED_PERCENT,
	FIELD_CHECKS,
	FIELD_SKIPPED,
	FIELD_IMAGES,

	FIELD_CHECK,
	FIELD_CAUSE,
	FIELD_SEVERITY,
	FIELD_MESSAGE,
	FIELD_REMEDY,
	FIELD_IMAGE,
	FIELD_EXAMPLES,
	FIELD_COUNT,
};

struct fields {
	const char *values[FIELD_COUNT]; /* NULL if absent; objects and arrays are JSON text */
	bool from_journal;
	bool elided; /* journalctl wrote null for a long value */
	GStringChunk *arena; /* for whatever lasts as long as this entry */
};

void fields_init(struct fields *fields);
void fields_done(struct fields *fields);

/* Starts the next entry. */
void fields_clear(struct fields *fields);

/* Takes NAME=VALUE as sd-journal gives it. */
void fields_take_journal(struct fields *fields, const char *data, size_t size);

/*
 * Takes an object as perfvet or `journalctl -o json` writes it. Returns what follows it, or NULL
 * with `ret_fault` at the place where it stops being JSON.
 */
const char *fields_take_json(struct fields *fields, const char *text, const char **ret_fault);

/* Its JSON key. */
const char *field_name(enum field field);

#endif
