/*
 * A CoreSight session in a recording: the event, the tracers' description and their buffers.
 *
 *	AUTO(tracing) tracing = tracing_new(rec, .cpus = 2, .etm.return_stack = true);
 *
 *	rec_map(rec, &file);
 *	etm_run(tracing->cpu[1], &execution, 1000);
 *	tracing_flush(tracing);
 */
#ifndef PERFVET_BUILDER_TRACING_H
#define PERFVET_BUILDER_TRACING_H

#include "builder/etm.h"

#define TRACING_MAX_CPUS 8
#define TRACING_PMU_TYPE 9

enum tracing_protocol {
	TRACING_ETM4, /* or ETE, as the tracer's options say */
	TRACING_ETM3, /* these two have no encoder: use etm_packets() */
	TRACING_PTM,
};

enum tracing_header {
	TRACING_HEADER_V1,
	TRACING_HEADER_V0,
	TRACING_HEADER_V2, /* the true trace IDs are not the header's, and come in HW_ID records */
};

struct tracing_options {
	struct etm_options etm;
	enum tracing_protocol protocol;
	enum tracing_header header;
	uint32_t cpus;
	bool raw; /* no frames: each CPU has a buffer of its own, as with TRBE */
	bool sink_per_cpu; /* with TRACING_HEADER_V2: all CPUs have one ID, in separate buffers */
	bool per_thread;
	bool snapshot;
	bool in_container; /* the header promises context IDs, but the driver turns them off */
	bool kernel; /* the event does not exclude it */
};

struct tracing {
	struct etm *cpu[TRACING_MAX_CPUS];
	uint64_t aux_flags; /* PERF_AUX_FLAG_* for the next flush; tests set it freely */

	/* The builder's own. */
	struct rec *rec;
	struct tracing_options options;
	uint64_t aux_offsets[TRACING_MAX_CPUS];
};

/* Adds the event and writes the first records, so any other events come before it. */
struct tracing *tracing_start(struct rec *rec, const struct tracing_options *options);
#define tracing_new(rec, ...) tracing_start(rec, &(const struct tracing_options){ __VA_ARGS__ })
void tracing_free(struct tracing *tracing);
DEFINE_AUTO(tracing)

uint8_t tracing_id(const struct tracing *tracing, uint32_t cpu);

/* Writes what the tracers hold as one run per buffer. Returns the last AUXTRACE record's offset. */
uint64_t tracing_flush(struct tracing *tracing);

/* For laying out buffers by hand: what all tracers hold, interleaved in 16-byte frames. */
struct blob *tracing_take_frames(struct tracing *tracing);

#endif
