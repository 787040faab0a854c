/* Counts with located examples. Checks embed these structures, so they never grow. */
#ifndef PERFVET_EVIDENCE_H
#define PERFVET_EVIDENCE_H

#include <perfvet/recording.h>

#define PV_MAX_EXAMPLES 5

/* Which members of a location are known. */
enum pv_location_field {
	PV_AT_OFFSET = 1 << 0,
	PV_AT_CPU = 1 << 1,
	PV_AT_PID = 1 << 2,
	PV_AT_ADDRESS = 1 << 3,
	PV_AT_TRACE = 1 << 4, /* trace_id and idx */
};

struct pv_location {
	uint32_t known; /* enum pv_location_field bits */
	uint32_t cpu;
	uint32_t pid;
	uint32_t trace_id;
	uint32_t part; /* 0: the main file; n + 1: the nth data.N file of a directory recording */
	uint64_t offset; /* of the record in its file */
	uint64_t idx; /* position in the trace, as `perf report -D` prints it */
	uint64_t address;
	const struct pv_mapping *mapping; /* of the address; lets the host name its function */
	const char *detail; /* a constant or from pv_text(); may be NULL */
};

struct pv_tally {
	uint64_t count;
	size_t example_count;
	struct pv_location examples[PV_MAX_EXAMPLES];
};

/*
 * Adds to the count. Returns the stored example, for adding a detail, or NULL if there are enough.
 */
static inline struct pv_location *pv_tally_add(struct pv_tally *tally, uint64_t count,
					       const struct pv_location *where)
{
	tally->count = count > UINT64_MAX - tally->count ? UINT64_MAX : tally->count + count;
	if (!where || tally->example_count == PV_MAX_EXAMPLES)
		return NULL;

	tally->examples[tally->example_count] = *where;
	return &tally->examples[tally->example_count++];
}

/* A count with no examples, for what has no one place in the recording. */
#define PV_COUNT(number) (&(const struct pv_tally){ .count = (number) })

static inline double pv_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif
