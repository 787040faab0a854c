/* Structures as JSON, by a table of their members, for the trip from a worker to its supervisor. */
#ifndef PERFVET_WORKER_WIRE_H
#define PERFVET_WORKER_WIRE_H

#include <json.h>

#include "result/members.h"

json_object *wire_encode(const struct member *table, const void *structure);

/*
 * Fills a structure as members_new() gives it, which owns the strings even if this fails. Returns
 * NULL, or the name of the first member that is missing or out of bounds.
 */
const char *wire_decode(const struct member *table, json_object *object, void *structure);

/* The array under `key` if it has at most `most` elements; else NULL. */
json_object *wire_array(json_object *object, const char *key, size_t most);

#endif
