/* The fields of samples that stop perf2bolt or AutoFDO from reading them. */
#ifndef PERFVET_REPAIR_UNWANTED_FIELDS_H
#define PERFVET_REPAIR_UNWANTED_FIELDS_H

#include "perfdata/sample.h"
#include "repair/writer.h"

/* PERF_SAMPLE_ bits, or 0. llvm-profgen makes use of callchains, so it keeps everything. */
uint64_t unwanted_fields(const struct events *events, enum pv_consumer consumer);

/* Writes the parsed record without them. Returns whether it had any. */
bool unwanted_fields_strip(struct writer *writer, const struct record *record,
			   const struct sample *sample);

#endif
