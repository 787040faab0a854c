/* `report --where KEY=GLOB`: narrows a fleet to the recordings and workloads that match. */
#ifndef PERFVET_REPORT_READ_FILTER_H
#define PERFVET_REPORT_READ_FILTER_H

#include "report/read/fleet.h"

/* From each key to its globs. A key is anything that fleet_has_attribute() takes, or "status". */
GHashTable *filter_new(void);

/* The globs of one key are alternatives, and every key has to match. */
int filter_add(GHashTable *filter, const char *condition, char **ret_error);

/* Call it after fleet_finish(). Fails if no recording could have one of the keys. */
int filter_apply(GHashTable *filter, struct fleet *fleet, char **ret_error);

#endif
