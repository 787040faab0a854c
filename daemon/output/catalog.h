/* The message catalog from which `journalctl -x` explains perfvet's entries. */
#ifndef PERFVET_OUTPUT_CATALOG_H
#define PERFVET_OUTPUT_CATALOG_H

#include <stdio.h>

#include "config/registry.h"

/* Covers every check, and the daemon's own messages. */
void catalog_write(FILE *stream, const struct registry *registry);

#endif
