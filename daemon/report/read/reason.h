/* Groups the reasons for skips and failures that differ only in a path, a number or a build-id. */
#ifndef PERFVET_REPORT_READ_REASON_H
#define PERFVET_REPORT_READ_REASON_H

#include "report/read/fleet.h"

/* Its place in fleet.reasons. `check` is NULL for why a whole recording could not be judged. */
uint32_t reason_number(struct fleet *fleet, const char *check, const char *text);

#endif
