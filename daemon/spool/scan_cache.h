/*
 * The files that a scan found to need nothing, as hashes. With it, the next scan costs
 * them one statx() and no look in the ledger.
 */
#ifndef PERFVET_SPOOL_SCAN_CACHE_H
#define PERFVET_SPOOL_SCAN_CACHE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct scan_cache {
	GHashTable *known; /* from the last whole scan */
	GHashTable *found; /* by the scan under way */
};

void scan_cache_init(struct scan_cache *cache);
void scan_cache_done(struct scan_cache *cache);

/* Whether the last whole scan had this version of the file under this name. */
bool scan_cache_has(const struct scan_cache *cache, const char *path, uint64_t stamp);

/* These count from scan_cache_end_scan() on. */
void scan_cache_add(struct scan_cache *cache, const char *path, uint64_t stamp);
void scan_cache_end_scan(struct scan_cache *cache);

#endif
