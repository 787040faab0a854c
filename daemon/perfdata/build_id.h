#ifndef PERFVET_PERFDATA_BUILD_ID_H
#define PERFVET_PERFDATA_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* perf keeps no more than this of a longer id. */
#define BUILD_ID_MAX_BYTES 20

/* Zero-padded, since old recorders pad a short id and do not say how long it was. */
struct build_id {
	uint8_t bytes[BUILD_ID_MAX_BYTES];
	uint8_t size; /* 0: there is none */
};

struct build_id_text {
	char hex[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size);

/* For an id of unstated length. */
struct build_id build_id_from_padded(const uint8_t bytes[BUILD_ID_MAX_BYTES]);

/* From an even number of lower-case hexadecimal digits. Anything else gives none. */
struct build_id build_id_parse(const char *hex);

/* Stands in for the build-id of a file that has none. */
struct build_id build_id_of_content(const void *bytes, size_t size);

/* False if either is absent. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id_text build_id_format(const struct build_id *id);

/* CACHE/.build-id/ab/cdef, as perf and distributions have it, and then `ending`. Free it. */
char *build_id_link(const char *cache, const struct build_id *id, const char *ending);

/* CACHE/abcdef, as debuginfod has it, and then `ending`. Free it. */
char *build_id_folder(const char *cache, const struct build_id *id, const char *ending);

#endif
