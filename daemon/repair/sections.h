/* All of a file-mode recording that follows its records, and every offset that points there. */
#ifndef PERFVET_REPAIR_SECTIONS_H
#define PERFVET_REPAIR_SECTIONS_H

#include "repair/records.h"

/* `writer` holds the input up to its data section, and then the new records. */
int sections_rewrite(struct writer *writer, const GArray *moved_traces, struct repair_log *log);

#endif
