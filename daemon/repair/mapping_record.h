/* Reads and makes the MMAP records of user processes. */
#ifndef PERFVET_REPAIR_MAPPING_RECORD_H
#define PERFVET_REPAIR_MAPPING_RECORD_H

#include "process/processes.h"
#include "repair/writer.h"

struct mapping_record {
	bool data; /* it is not executable */
	const struct pv_mapping *mapping; /* what the first pass made of it; NULL if nothing */
};

/* False for any other record, and for the mappings of kernels and guests. */
bool mapping_record_read(const struct processes *processes, const struct record *record,
			 struct mapping_record *ret);

/* Writes a record that gives `pid` the mapping, at the time of the kernel's record `beside`. */
void mapping_record_write(struct writer *writer, const struct pv_mapping *mapping, uint32_t pid,
			  const struct record *beside);

#endif
