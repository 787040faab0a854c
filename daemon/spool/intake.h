/* Decides what, if anything, a name in a spool still needs. */
#ifndef PERFVET_SPOOL_INTAKE_H
#define PERFVET_SPOOL_INTAKE_H

#include "spool/context.h"
#include "spool/fingerprint.h"
#include "spool/ledger.h"
#include "spool/queue.h"

/* A file and its archive as they are now. */
struct input_fingerprint {
	struct fingerprint file;
	struct fingerprint archive;
	uint64_t version; /* of the two together */
};

int input_fingerprint_take(const struct spool_item *item, struct input_fingerprint *ret);

/* A file that has been taken from the queue, as it is now. Its taker holds or removes `waiting`. */
struct taken_file {
	struct queued_file *waiting;
	const struct spool_item *item;
	struct input_fingerprint fingerprint;
};

/* Whether it is a `perf archive` tarball, which is listed and gets no verdict. */
bool intake_is_archive(const struct spool_item *item, const struct input_fingerprint *fingerprint);

/* Adds the file to the queue, or updates it there. */
void intake_enqueue(const struct input_fingerprint *fingerprint, struct queue *queue,
		    const char *path, enum hint hint);

/* Hidden names such as rsync's temporary ones, the findings that sorting writes, and perf maps. */
bool intake_ignores(const char *name);

/*
 * The directory recording that `path` is a part of; NULL if there is none. The parts of one that
 * is being copied can be seen before the folder looks like a recording. Free it.
 */
char *intake_enclosing_recording(const struct settings *settings, const char *path);

/* Queues the file if it needs anything. True if it will need nothing while it stays as it is. */
bool intake_offer(struct context *context, const struct spool_item *item, enum hint hint);

/* The same for an archive, whatever the recording beside it may need. */
bool intake_offer_for_listing(struct context *context, const struct spool_item *archive,
			      enum hint hint);

/* The file's row, moved to this name if the file was renamed; NULL if the ledger has none. */
int intake_find_row(struct context *context, const struct spool_item *item, uint64_t stamp,
		    struct row **ret);

/* For a file that has none. It is not stored. */
struct row *intake_new_row(const struct spool_item *item, uint64_t stamp, enum row_state state);

bool intake_needs_verdict(const struct spool_item *item,
			  const struct input_fingerprint *fingerprint, const struct row *row);

#endif
