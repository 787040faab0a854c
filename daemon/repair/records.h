/* Writes the records of a recording anew: the data section, and each data.N file. */
#ifndef PERFVET_REPAIR_RECORDS_H
#define PERFVET_REPAIR_RECORDS_H

#include "repair/repair.h"
#include "repair/sample_fixer.h"
#include "repair/writer.h"

/* An AUXTRACE record of the data section. */
struct moved_trace {
	uint64_t old_offset;
	uint64_t new_offset;
	uint64_t record_bytes;
};

/*
 * Writes all up to the end of the data section, and fills the job's other outputs. Compressed
 * records come out plain. `moved_traces` gets each struct moved_trace, in rising order.
 */
int records_rewrite(const struct repair_job *job, struct sample_fixer *fixer, struct writer *writer,
		    GArray *moved_traces, struct repair_log *log);

#endif
