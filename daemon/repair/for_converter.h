/* Writes a recording of any mode as one plain file, with only what a converter can take. */
#ifndef PERFVET_REPAIR_FOR_CONVERTER_H
#define PERFVET_REPAIR_FOR_CONVERTER_H

#include "repair/sample_fixer.h"
#include "repair/writer.h"

/* After sample_fixer_scan(). `writer` must be empty, and the caller flushes it. */
int write_for_converter(const struct processes *processes, enum pv_consumer consumer,
			struct sample_fixer *fixer, struct writer *writer, struct repair_log *log);

#endif
