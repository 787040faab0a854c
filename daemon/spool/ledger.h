/*
 * What the daemon remembers between runs: which files were attempted and judged, and which verdicts
 * have yet to reach the sink. A call that fails returns -EIO and leaves the cause in
 * ledger_fault().
 */
#ifndef PERFVET_SPOOL_LEDGER_H
#define PERFVET_SPOOL_LEDGER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

/* The numbers are stored. */
enum row_state {
	ROW_STARTED = 0,
	ROW_RECHECK = 1, /* judged before, and asked for again */
	ROW_JUDGED = 2,
	ROW_UNREADABLE = 3, /* judged "failed", until it can be opened */
	ROW_STRAY = 4, /* no recording: an archive, a map, or something of no use */
};

/* One version of a file under one name. */
struct row {
	uint64_t stamp; /* as in struct fingerprint */
	char *path;
	char *origin; /* the path at which it arrived, before any sorting */
	enum row_state state;
	/* Of the archive that it was judged with, or 0. */
	uint64_t archive_stamp;
	bool complete;
	unsigned starts; /* attempts whose end the daemon did not live to see */
	unsigned crashes;
	uint64_t arrived_usec; /* since the epoch, as is the next */
	uint64_t missing_usec; /* when it was found to be gone; otherwise 0 */
	/* Its verdict as JSON, while it cannot be moved or (ROW_STARTED) is being moved. */
	char *pending_entries;
};

struct row *row_copy(const struct row *row);
void row_free(struct row *row);
DEFINE_AUTO(row)

/* An empty array that owns its rows. */
GPtrArray *rows_new(void);

struct ledger;

/*
 * For the daemon: makes the directory and the ledger, locks out other daemons, and sets a damaged
 * ledger aside with a message. A ledger from a newer perfvet is an error.
 */
int ledger_open(const char *state_dir, struct ledger **ret, char **ret_error);

/* Opens a ledger that exists, whether or not a daemon has it too. */
int ledger_visit(const char *state_dir, struct ledger **ret, char **ret_error);

void ledger_free(struct ledger *ledger);
DEFINE_AUTO(ledger)

const char *ledger_path(const struct ledger *ledger);
bool ledger_has_daemon(const struct ledger *ledger);

/* NULL while all is well. */
const char *ledger_fault(const struct ledger *ledger);

/* Makes it a fault if the ledger's file, or the state directory, has been removed or replaced. */
void ledger_check_location(struct ledger *ledger);
bool ledger_was_removed(const struct ledger *ledger);

/* Tries to end a fault. Returns 0 if it has, or 1 if that took another ledger. */
int ledger_recover(struct ledger *ledger);

/* Whether another process has written to it since the last call. */
bool ledger_was_visited(struct ledger *ledger);

/* Rows with the stamp: the one at `path`, and a few others. The caller unrefs the array. */
int ledger_find(struct ledger *ledger, uint64_t stamp, const char *path, GPtrArray **ret);

/* Up to `limit` rows in a fixed order: those after `last`, or the first if that is NULL. */
int ledger_page(struct ledger *ledger, const struct row *last, unsigned limit, GPtrArray **ret);

/* What arrived last at `origin`; NULL if nothing did. */
int ledger_find_arrival(struct ledger *ledger, const char *origin, struct row **ret);

/* Stores the row, in place of the one with its stamp at `old_path` if that is not NULL. */
int ledger_put(struct ledger *ledger, const char *old_path, const struct row *row);
int ledger_forget(struct ledger *ledger, const struct row *row);

/* Marks rows, an array of struct row, as gone; and forgets those that were marked long ago. */
int ledger_mark_missing(struct ledger *ledger, const GPtrArray *rows, uint64_t now_usec);
int ledger_prune(struct ledger *ledger, uint64_t missing_before_usec);

/*
 * As ledger_put(), and in the same transaction queues `entries` for the sink. `fresh_in` is the
 * spool if the recording has had no verdict before, and otherwise NULL.
 */
int ledger_put_verdict(struct ledger *ledger, const char *old_path, const struct row *row,
		       const char *entries, const char *fresh_in);

/* 0 if the spool has had no recording. */
int ledger_last_recording(struct ledger *ledger, const char *spool, uint64_t *ret_usec);

/* The next queued verdict; `ret_entries` is NULL if there is none. Ids rise from 1. */
int ledger_next_unsent(struct ledger *ledger, int64_t after_id, int64_t *ret_id,
		       char **ret_entries);
int ledger_mark_sent(struct ledger *ledger, int64_t up_to_id);
int ledger_count_unsent(struct ledger *ledger, uint64_t *ret);

/* Asks for the recordings that are or arrived at or below `path` to be judged again. */
int ledger_recheck(struct ledger *ledger, const char *path, bool only_incomplete,
		   uint64_t *ret_count);

/* The build-ids that incomplete recordings lack and nobody has supplied, most wanted first. */
typedef void missing_image_fn(const char *build_id, uint64_t recordings, const char *path);
int ledger_list_missing_images(struct ledger *ledger, missing_image_fn *each);

/* Has the recordings that lack one of these hexadecimal ids judged again. NULL ends the ids. */
int ledger_recheck_images(struct ledger *ledger, char *const *build_ids, uint64_t *ret_count);

/* Stores an archive's row, and its padded build-ids, which come as a JSON array. */
int ledger_put_archive(struct ledger *ledger, const struct row *archive, const char *build_ids);
bool ledger_has_archive(struct ledger *ledger, uint64_t stamp);

/* The rows of the archives that hold the build, latest first. */
int ledger_find_archives(struct ledger *ledger, const char *build_id, GPtrArray **ret);

/* A row for each judged recording and build of the archive that it lacks, and that build's id. */
int ledger_find_lacking(struct ledger *ledger, uint64_t archive_stamp, GPtrArray *build_ids,
			GPtrArray **ret);

/* Stores a perf map's row, and that the recording was judged with it. See perf_map_run(). */
int ledger_claim_map(struct ledger *ledger, const struct row *map, uint64_t recording_stamp,
		     uint64_t run);
bool ledger_has_claim(struct ledger *ledger, uint64_t map_stamp, uint64_t recording_stamp);

/* All that its claims say of the run that wrote the map; 0 if it has none. */
uint64_t ledger_run_of_map(struct ledger *ledger, uint64_t map_stamp);

#endif
