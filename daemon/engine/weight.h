/* Which events' weights can be added up. */
#ifndef PERFVET_ENGINE_WEIGHT_H
#define PERFVET_ENGINE_WEIGHT_H

#include <perfvet/recording.h>

bool is_same_on_other_pmu(const struct pv_event *one, const struct pv_event *other);

#endif
