/* The file header, and the attr and feature tables that it points to. */
#ifndef PERFVET_PERFDATA_HEADER_H
#define PERFVET_PERFDATA_HEADER_H

#include "perfdata/perfdata.h"

/* True also for fewer than eight bytes that begin a magic: that is a recording cut short. */
bool header_has_magic(const uint8_t *bytes, size_t size);

int header_read(struct perfdata *perfdata);

/* Which byte of the feature bitmap has the feature, as bit `feature % 8`. */
unsigned header_feature_byte(const struct perfdata *perfdata, unsigned feature);

#endif
