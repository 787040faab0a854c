/* From a tracer's ticks to perf's time. */
#ifndef PERFVET_TRACE_CLOCK_H
#define PERFVET_TRACE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The members are those of struct perf_event_mmap_page. Zeroed, it is an unknown clock. */
struct trace_clock {
	uint64_t shift;
	uint64_t mult;
	uint64_t zero;
	/* Used if the counter is narrower than 64 bits; otherwise `mask` is 0. */
	uint64_t cycles;
	uint64_t mask;
};

static inline bool trace_clock_is_known(const struct trace_clock *clock)
{
	return clock->mult && clock->shift < 64;
}

/* Nanoseconds, modulo 2^64 as perf has them. The clock must be known. */
static inline uint64_t trace_clock_time(const struct trace_clock *clock, uint64_t ticks)
{
	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->mult >> clock->shift);
}

#endif
