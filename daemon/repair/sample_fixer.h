/* Corrects samples, one at a time. */
#ifndef PERFVET_REPAIR_SAMPLE_FIXER_H
#define PERFVET_REPAIR_SAMPLE_FIXER_H

#include "process/processes.h"
#include "repair/log.h"

struct sample_fixer;

/* The first pass over the recording must have run. */
struct sample_fixer *sample_fixer_new(const struct processes *processes, enum pv_consumer consumer);
void sample_fixer_free(struct sample_fixer *fixer);
DEFINE_AUTO(sample_fixer)

/*
 * Reads all samples, as the bit order of flags is judged over the whole recording. Must come first.
 * Returns whether any sample needs fixing, or a negative errno.
 */
int sample_fixer_scan(struct sample_fixer *fixer, GHashTable *flag_options, struct repair_log *log);

/*
 * The records that take its place, until the next call: none, one, or one for each part of a
 * branch stack that had to be split. NULL if it is to stay as it is.
 */
const GByteArray *sample_fixer_fix(struct sample_fixer *fixer, const struct record *record);

/* Tells what sample_fixer_fix() did. */
void sample_fixer_log(const struct sample_fixer *fixer, struct repair_log *log);

#endif
