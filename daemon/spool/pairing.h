/*
 * Brings an archive to its recording when sorting has parted them. Hosts send one name again and
 * again, so the name alone cannot tell whether an archive is late for the last recording or early
 * for the next. A worker compares their build-ids before anything is moved.
 */
#ifndef PERFVET_SPOOL_PAIRING_H
#define PERFVET_SPOOL_PAIRING_H

#include "spool/context.h"
#include "spool/item.h"
#include "spool/ledger.h"

/* The path of the recording that lies beside the archive, to be freed; or NULL. */
char *pairing_find_neighbour(const struct spool_item *archive);

/* The sorted recording that the archive may belong to, going by names and times; or NULL. */
struct row *pairing_find_candidate(struct context *context, const struct spool_item *archive);

/*
 * For a recording that has just been sorted without an archive. Its archive may have come early
 * and gone to the previous recording of that name, if both ran the same builds.
 */
void pairing_review_previous(struct context *context, const struct row *sorted);

struct pairing;

/* Called from the loop. `changed` says that the files changed meanwhile, so nothing was decided. */
typedef void pairing_ended_fn(void *owner, bool changed);

/* Compares the archive with its candidate, and moves it if it fits. NULL if nothing was started. */
struct pairing *pairing_start(struct context *context, const struct spool_item *archive,
			      pairing_ended_fn *ended, void *owner);
void pairing_free(struct pairing *pairing);

#endif
