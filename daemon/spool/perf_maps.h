/*
 * The perf-PID.map files that name a recording's JIT code. A map stays where it arrived, since more
 * pieces of its process may follow. Process ids repeat, so each version of a map belongs to the
 * process that was first judged with it, and a sorted recording NAME gets copies in NAME.maps.
 */
#ifndef PERFVET_SPOOL_PERF_MAPS_H
#define PERFVET_SPOOL_PERF_MAPS_H

#include <json.h>

#include "result/result.h"
#include "spool/context.h"
#include "spool/item.h"
#include "spool/ledger.h"

/*
 * Notes the maps that a worker read as the recording's. False if the result cannot stand, because
 * one has changed since or is another process's. The id of such a process joins `foreign_pids`.
 * A runtime may keep adding to its map, so at the last try only a replaced one has changed.
 */
bool perf_maps_claim(struct context *context, const struct row *recording,
		     const struct result *result, bool last_try, GArray *foreign_pids);

/* Descriptors by name, of those maps in the summary that are still as they were claimed. */
GHashTable *perf_maps_open_claimed(struct context *context, const struct row *recording,
				   json_object *summary);

/* Whether the item is the NAME.maps of a recording beside it. */
bool perf_maps_is_folder(const struct spool_item *item);

#endif
