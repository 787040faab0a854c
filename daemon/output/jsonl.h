/* The sink for programs: JSON Lines. */
#ifndef PERFVET_OUTPUT_JSONL_H
#define PERFVET_OUTPUT_JSONL_H

#include <json.h>
#include <stdio.h>

/* One escaped line. Free it. */
char *jsonl_text(json_object *value);

/* Writes each entry on a line and flushes. Returns a negative errno if the stream fails. */
int jsonl_write(FILE *stream, json_object *entries);

#endif
