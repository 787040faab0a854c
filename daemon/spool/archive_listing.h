/* Has a worker list the builds in a waiting archive. */
#ifndef PERFVET_SPOOL_ARCHIVE_LISTING_H
#define PERFVET_SPOOL_ARCHIVE_LISTING_H

#include "spool/intake.h"

/* Returns and ends as attempt_start() does. After any trouble, the next scan brings it up again. */
struct archive_listing *archive_listing_start(struct context *context,
					      const struct taken_file *file,
					      void (*ended)(void *owner), void *owner);
void archive_listing_free(struct archive_listing *listing);

#endif
