/* Corrects samples, one at a time. */
#ifndef PERFVET_REPAIR_SAMPLE_FIXER_H
#define PERFVET_REPAIR_SAMPLE_FIXER_H

#include "process/processes.h"
#include "repair/log.h"

struct sample_fixer;

/* The first pass over the recording must have run. */
struct sample_fixer *sample_fixer_new(const struct processes *processes);
void sample_fixer_free(struct sample_fixer *fixer);
DEFINE_AUTO(sample_fixer)

/*
 * Reads all samples, as the bit order of flags is judged over the whole recording. Must come first.
 * Returns whether any sample needs fixing, or a negative errno.
 */
int sample_fixer_scan(struct sample_fixer *fixer, struct repair_log *log);

/* The whole record, fixed, until the next call; or NULL if it is to stay as it is. */
const uint8_t *sample_fixer_fix(struct sample_fixer *fixer, const struct record *record,
				size_t *ret_size);

/* Tells what sample_fixer_fix() did. */
void sample_fixer_log(const struct sample_fixer *fixer, struct repair_log *log);

#endif
