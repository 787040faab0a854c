/*
 * The perf-PID.map files that name a recording's JIT code. They arrive beside it. Process ids
 * repeat from one recording to the next, so a sorted recording NAME keeps its own in the folder
 * NAME.maps.
 */
#ifndef PERFVET_SPOOL_PERF_MAPS_H
#define PERFVET_SPOOL_PERF_MAPS_H

#include <json.h>

#include "spool/item.h"

/* Puts the maps that the summary lists into NAME.maps, while the recording is still in place. */
int perf_maps_collect(const struct spool_item *recording, json_object *summary);

/* Whether the item is the NAME.maps of a recording beside it. */
bool perf_maps_is_folder(const struct spool_item *item);

#endif
