/* Finds the files in the spools: at once from inotify's hints, and for certain by scanning. */
#ifndef PERFVET_SPOOL_SCANNER_H
#define PERFVET_SPOOL_SCANNER_H

#include "spool/context.h"

struct scanner;

/* Scans when the loop starts, and then every rescan interval, a little in each turn. */
int scanner_new(struct context *context, struct scanner **ret);
void scanner_free(struct scanner *scanner);

/* Asks for a scan of everything, after the one under way if there is one. */
void scanner_rescan(struct scanner *scanner);

/* Starts again from nothing, because the settings or the ledger changed behind its back. */
void scanner_reset(struct scanner *scanner);

/* Stops watching a spool that is no longer configured. */
void scanner_leave(struct scanner *scanner, const char *spool);

/* Notices a spool that has gone, come back, or had something mounted on it. Cheap. */
void scanner_check_spools(struct scanner *scanner);

#endif
