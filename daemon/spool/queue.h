/* The files that await a verdict, each with the time at which to look at it next. */
#ifndef PERFVET_SPOOL_QUEUE_H
#define PERFVET_SPOOL_QUEUE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

/*
 * Bounds the memory that a backlog takes; new arrivals have as much room again. What does not fit
 * is found by a later scan.
 */
#define QUEUE_LIMIT 16384

/* Large files queue apart, so that they cannot keep small ones waiting. */
#define QUEUE_LARGE_BYTES (4 << 20)

enum lane {
	LANE_SMALL,
	LANE_LARGE,
	LANE_COUNT,
};

/* What drew attention to a file. */
enum hint {
	HINT_SEEN, /* a scan, or a look just before or after checking it */
	HINT_CREATED, /* it is a hard link, or is about to be written */
	HINT_WRITTEN, /* closed after writing, or given other permissions */
	HINT_RENAMED,
};

/* Times are monotonic. */
struct queued_file {
	char *path;
	uint64_t version; /* changes when the file or its archive does */
	enum lane lane;
	bool renamed; /* this version was put in place whole */
	bool one_core; /* threads ran out of memory on it */
	uint64_t put_off_usec; /* when a shortage first put this version off; 0 if none has */
	uint64_t noticed_usec;
	uint64_t changed_usec; /* when this version was first seen */
	uint64_t due_usec;
	GSequenceIter *position; /* NULL while it is taken */
};

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);
DEFINE_AUTO(queue)

/* Adds the file or updates it. One that is new, has changed or was hinted at becomes due. */
void queue_notice(struct queue *queue, const char *path, uint64_t version, uint64_t size_bytes,
		  enum hint hint, uint64_t now_usec);

/* The file that is due first, though perhaps not yet; or NULL. */
struct queued_file *queue_first(const struct queue *queue, enum lane lane);

/* Takes the file out of its lane. It stays known, until one of the next two is called. */
void queue_take(struct queued_file *waiting);

/* Puts it back, due at `due_usec` or sooner if it was noticed again meanwhile. */
void queue_hold(struct queue *queue, struct queued_file *waiting, uint64_t due_usec);
void queue_remove(struct queue *queue, struct queued_file *waiting);

unsigned queue_length(const struct queue *queue);

/* The files below a folder: how many, and when the oldest was noticed (UINT64_MAX if none). */
unsigned queue_measure(const struct queue *queue, const char *folder, uint64_t *ret_oldest_usec);

/* True, once, when files were turned away and there is room for them now. */
bool queue_wants_scan(struct queue *queue);

#endif
