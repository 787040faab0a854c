/* Tests the instruction ranges that OpenCSD's full decoder puts out against each other. */
#ifndef PERFVET_CORESIGHT_RANGES_H
#define PERFVET_CORESIGHT_RANGES_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "coresight/etm_source.h"

struct ranges {
	struct flow_source *source;
	const struct trace_unit *unit;

	/* Where the decoder last was, if `located`. */
	bool located;
	bool has_code;
	bool kernel;
	const struct pv_mapping *mapping;

	/* Only the next element tells whether an atom ended a range, or something cut it short. */
	bool holding;
	uint32_t held_index;
	ocsd_generic_trace_elem held;

	/* The same goes for running into data: on the way to an exception, OpenCSD guesses. */
	bool in_data;
	uint32_t data_index;
	uint64_t data_address;

	bool expecting;
	uint64_t expected;
	uint64_t expected_by; /* the address of the instruction that leads there */
	bool suspended; /* ranges from the packet at `suspended_index` are not to be judged */
	uint32_t suspended_index;
	bool off_path; /* since a contradiction, until the decoder is put right */
};

void ranges_take(struct ranges *ranges, uint32_t index, const ocsd_generic_trace_elem *element);
void ranges_flush(struct ranges *ranges);
void ranges_gap(struct ranges *ranges);

#endif
