/*
 * The time stamp counter as far as TSC, TMA and MTC packets tell it. CYC packets would refine it,
 * but nothing here needs that.
 */
#ifndef PERFVET_INTEL_PT_TIMING_H
#define PERFVET_INTEL_PT_TIMING_H

#include "intel_pt/session.h"

#define IPT_TSC_BITS 56

/* Start with it zeroed. */
struct ipt_timing {
	uint64_t tsc; /* the latest known value; the true one is a little later */
	/* A TMA packet ties the crystal clock, which MTC packets count, to the last TSC packet. */
	bool tied;
	uint64_t tsc_at_tie;
	uint64_t crystal_ticks; /* from the MTC period in which it was tied */
	unsigned ticks_into_period; /* when it was tied */
	uint8_t last_mtc;
	uint8_t known_mtc_bits;
};

/* `reference` is a value of the counter that is near, which supplies the top byte. */
void ipt_timing_tsc(struct ipt_timing *timing, uint64_t payload, uint64_t reference);
void ipt_timing_tma(struct ipt_timing *timing, const struct ipt_session *session, uint64_t payload);

/* Returns whether it could work out the time. */
bool ipt_timing_mtc(struct ipt_timing *timing, const struct ipt_session *session, uint8_t payload);

#endif
