/*
 * Cuts the buffers of one CPU or thread into portions that can be decoded in order. Unlike
 * CoreSight's, a run of the tracer goes on where the last one stopped, unless trace was lost
 * between them.
 */
#ifndef PERFVET_INTEL_PT_PORTIONS_H
#define PERFVET_INTEL_PT_PORTIONS_H

#include "trace/aux_buffers.h"

struct ipt_portion {
	struct fragment fragment;
	uint64_t stream;
	uint64_t reference; /* the time stamp counter, some time after the portion was written */
	bool starts_batch; /* with a PSB, whose group the batch before it also reads */
	bool ends_in_gap; /* the next portion, if there is one, does not continue it */
};

/*
 * Appends the portions of all streams to `portions`, stream by stream. Where `snapshots` overlap,
 * the trace that they share is in one portion only. `scratch` is IPT_CHUNK_BYTES long.
 */
int ipt_portions_make(const struct aux_buffers *aux, bool snapshots, uint8_t *scratch,
		      GArray *portions);

/* Cuts the portions further at PSBs, and appends a struct flow_batch about every `batch_bytes`. */
int ipt_portions_batch(GArray *portions, uint64_t batch_bytes, uint8_t *scratch, GArray *batches);

#define IPT_CHUNK_BYTES ((size_t)128 * 1024)

#endif
