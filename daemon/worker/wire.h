/* Structures as JSON, by a table of their members, for the trip from a worker to its supervisor. */
#ifndef PERFVET_WORKER_WIRE_H
#define PERFVET_WORKER_WIRE_H

#include <json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum wire_type {
	WIRE_TEXT, /* char *, or NULL; cut to `most` bytes */
	WIRE_NEEDED_TEXT, /* never NULL */
	WIRE_U32, /* also an enum; up to `most` */
	WIRE_U64,
	WIRE_PERCENT, /* double */
	WIRE_OPTIONAL_PERCENT, /* the same, or negative if there is none */
	WIRE_BOOL,
};

/* A table ends with a NULL key. */
struct wire_field {
	const char *key;
	enum wire_type type;
	size_t offset;
	uint32_t most;
};

#define WIRE_FIELD(structure, member, type, most)                       \
	{                                                               \
#member, type, offsetof(struct structure, member), most \
	}

json_object *wire_encode(const struct wire_field *fields, const void *structure);

/*
 * Fills a zeroed structure, which owns the strings even if this fails. Returns NULL, or the key of
 * the first member that is missing or out of bounds.
 */
const char *wire_decode(const struct wire_field *fields, json_object *object, void *structure);

/* Frees the strings that wire_decode() made. */
void wire_release(const struct wire_field *fields, void *structure);

/* The array under `key` if it has at most `most` elements; else NULL. */
json_object *wire_array(json_object *object, const char *key, size_t most);

#endif
