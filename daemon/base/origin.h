/*
 * What a recording says about where it was made. Each field is a key of the JSON output, a journal
 * field, a key of a suppression, and something that a report can group by and blame.
 */
#ifndef PERFVET_BASE_ORIGIN_H
#define PERFVET_BASE_ORIGIN_H

/* The one list. A table with a row for each field passes the macro that writes its row. */
#define FOR_EACH_ORIGIN_FIELD(ROW)                                                                \
	ROW(ORIGIN_HOST, "host"), ROW(ORIGIN_KERNEL, "kernel"), ROW(ORIGIN_RECORDER, "recorder"), \
		ROW(ORIGIN_CPU_MODEL, "cpu_model"), ROW(ORIGIN_ARCH, "arch")

#define ORIGIN_ENUMERATOR(field, key) field
enum origin_field {
	FOR_EACH_ORIGIN_FIELD(ORIGIN_ENUMERATOR),
	ORIGIN_FIELD_COUNT
};

#define ORIGIN_KEY(field, key) key
static inline const char *origin_key(enum origin_field field)
{
	static const char *const keys[] = { FOR_EACH_ORIGIN_FIELD(ORIGIN_KEY) };

	return keys[field];
}

#endif
