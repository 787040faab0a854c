/* Mends samples, one at a time. */
#ifndef PERFVET_REPAIR_MENDER_H
#define PERFVET_REPAIR_MENDER_H

#include "process/processes.h"
#include "repair/log.h"

struct mender;

/* The recording must have been surveyed. */
struct mender *mender_new(const struct processes *processes);
void mender_free(struct mender *mender);
DEFINE_AUTO(mender)

/*
 * Reads all samples, as the bit order of flags is judged over the whole recording. Must come first.
 * Returns whether any sample needs mending, or a negative errno.
 */
int mender_study(struct mender *mender, struct repair_log *log);

/* The whole record, mended, until the next call; or NULL if it is to stay as it is. */
const uint8_t *mender_mend(struct mender *mender, const struct record *record, size_t *ret_size);

/* Tells what mender_mend() did. */
void mender_log(const struct mender *mender, struct repair_log *log);

#endif
