/* What `repair` did, for people and for programs. Both flush, and return a negative errno. */
#ifndef PERFVET_OUTPUT_REPAIRS_H
#define PERFVET_OUTPUT_REPAIRS_H

#include <stdio.h>

#include "repair/log.h"

int repairs_write_text(FILE *stream, const struct repair_log *log, const char *in, const char *out);
int repairs_write_json(FILE *stream, const struct repair_log *log, const char *in, const char *out);

#endif
