/* Has a pool's threads read the blocks of an extent, ahead of the one thread that parses them. */
#ifndef PERFVET_PERFDATA_READ_AHEAD_H
#define PERFVET_PERFDATA_READ_AHEAD_H

#include "perfdata/extent.h"

/* The largest record fits. */
#define READ_AHEAD_KEPT_BYTES ((size_t)64 * 1024)

/* The pool is in use until read_ahead_free(). */
struct read_ahead *read_ahead_new(struct thread_pool *pool, const struct extent *extent);
void read_ahead_free(struct read_ahead *reader);

/*
 * Gives the next block, behind the last `kept_bytes` of those that it gave before. They are valid
 * until the next call. There must be a next block.
 */
int read_ahead_next(struct read_ahead *reader, size_t kept_bytes, uint8_t **ret_bytes,
		    size_t *ret_size);

#endif
