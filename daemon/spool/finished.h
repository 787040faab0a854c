/*
 * The files that a scan found to need nothing, as hashes. With it, the next scan costs
 * them one statx() and no look in the ledger.
 */
#ifndef PERFVET_SPOOL_FINISHED_H
#define PERFVET_SPOOL_FINISHED_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct finished {
	GArray *known; /* uint64_t, from the last whole scan */
	GHashTable *index; /* points into `known` */
	GArray *found; /* uint64_t, by the scan under way */
};

void finished_init(struct finished *finished);
void finished_done(struct finished *finished);
void finished_clear(struct finished *finished);

/* Whether the last whole scan had this version of the file under this name. */
bool finished_has(const struct finished *finished, const char *path, uint64_t stamp);

/* These count from finished_end_scan() on. */
void finished_add(struct finished *finished, const char *path, uint64_t stamp);
void finished_end_scan(struct finished *finished);

#endif
