/* Decides what, if anything, a name in a spool still needs. */
#ifndef PERFVET_SPOOL_INTAKE_H
#define PERFVET_SPOOL_INTAKE_H

#include "spool/context.h"
#include "spool/fingerprint.h"
#include "spool/ledger.h"
#include "spool/queue.h"

/* A file as it is now. */
struct sighting {
	struct fingerprint file;
	struct archive_fingerprint archive;
	uint64_t version; /* of the two together */
};

int sighting_take(const struct place *place, struct sighting *ret);

/* Tells the queue. */
void sighting_notice(const struct sighting *sighting, struct queue *queue, const char *path,
		     enum hint hint);

/* Hidden names, which include rsync's temporary ones, and the findings that sorting writes. */
bool intake_ignores(const char *name);

/*
 * The directory recording that `path` is a part of; NULL if there is none. The parts of one that
 * is being copied can be met before it has the look of a recording. Free it.
 */
char *intake_enclosing_recording(const struct settings *settings, const char *path);

/* Queues the file if it needs anything. True if it will need nothing while it stays as it is. */
bool intake_offer(struct context *context, const struct place *place, enum hint hint);

/* The file's row, moved to this name if the file was renamed; NULL if the ledger has none. */
int intake_find_row(struct context *context, const struct place *place, uint64_t stamp,
		    struct row **ret);

bool intake_needs_verdict(const struct place *place, const struct sighting *sighting,
			  const struct row *row);

/* For an archive that came late: moves it to its recording, if that has been sorted. */
void intake_reunite_archive(struct context *context, const struct place *archive);

#endif
