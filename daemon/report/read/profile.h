/* Splits a recording into the profiles of its workloads, and joins some of them again. */
#ifndef PERFVET_REPORT_READ_PROFILE_H
#define PERFVET_REPORT_READ_PROFILE_H

#include "report/read/fleet.h"

/* A profile that has no shares yet and has failed no check. The texts are pooled. */
struct profile *profile_add(struct fleet *fleet, struct recording *recording, const char *workload,
			    const char *program);

/* Counts a finding against the whole recording, and its own workload or else every one. */
void profiles_charge(struct fleet *fleet, struct recording *recording,
		     const struct fleet_finding *finding);

/* The worst status, all the checks, the mean shares, and the rest from the first. */
struct profile profiles_join(struct fleet *fleet, const struct profile *profiles, size_t count);

#endif
