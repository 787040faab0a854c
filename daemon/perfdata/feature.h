/* The bodies of feature sections, which pipe mode sends as records. */
#ifndef PERFVET_PERFDATA_FEATURE_H
#define PERFVET_PERFDATA_FEATURE_H

#include "perfdata/perfdata.h"

/* False if the feature's presence is all that matters; its body may then be empty. */
bool feature_has_parser(uint64_t feature);

void feature_parse(struct perfdata *perfdata, uint64_t feature, struct cursor body,
		   uint64_t offset);

/* One entry of the build-id table, from after its record header. False if it is too short. */
bool feature_add_build_id(struct perfdata *perfdata, uint16_t misc, struct cursor entry);

#endif
