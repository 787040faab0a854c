/* `report --where KEY=GLOB`: narrows a fleet to the recordings that match. */
#ifndef PERFVET_REPORT_READ_FILTER_H
#define PERFVET_REPORT_READ_FILTER_H

#include "report/read/fleet.h"

/* A key is anything that fleet_has_attribute() takes, or "status". */
struct filter *filter_new(void);
void filter_free(struct filter *filter);
DEFINE_AUTO(filter)

/* Takes KEY=GLOB. Globs for one key are alternatives, and every key has to match. */
int filter_add(struct filter *filter, const char *condition, char **ret_error);

/* Call it after fleet_finish(). Fails if no recording could have one of the keys. */
int filter_apply(const struct filter *filter, struct fleet *fleet, char **ret_error);

#endif
