/* Takes CoreSight's 16-byte frames apart into the bytes of each trace ID. */
#ifndef PERFVET_CORESIGHT_DEFORMATTER_H
#define PERFVET_CORESIGHT_DEFORMATTER_H

#include "coresight/etm4_parser.h"
#include "flow/source.h"

#define FRAME_BYTES 16
#define FRAME_SYNC 0x7fffffffU
#define DEFORMATTER_CHUNK_BYTES ((size_t)32 * 1024)

/* Bytes of one trace ID that have not been used yet. Zeros follow them, as the parser needs. */
struct id_stream {
	size_t size;
	struct index_map map;
	uint8_t bytes[DEFORMATTER_CHUNK_BYTES + 2 * ETM4_LONGEST_PACKET];
	/* Each change of ID takes a byte, so there is at most one run for every two. */
	struct index_run runs[DEFORMATTER_CHUNK_BYTES / 2 + ETM4_LONGEST_PACKET];
};

/* Start with it zeroed. */
struct deformatter {
	uint8_t current_id; /* 0 until a frame gives one */
	bool seen[TRACE_IDS]; /* since the user cleared it */
	uint64_t zero_frames; /* outside any source's trace */
	struct id_stream *streams[TRACE_IDS]; /* NULL until the ID is seen */
};

void deformatter_done(struct deformatter *deformatter);

/* Reads a chunk, in whole frames unless the trace is raw. Returns its size. */
int deformatter_read_chunk(const struct fragment *fragment, uint64_t offset, uint8_t *chunk);

/* Forgets the current ID and the bytes that are left. */
void deformatter_reset(struct deformatter *deformatter);

/*
 * Adds to the streams, as far as the first barrier, which drivers write where trace was lost.
 * `index` is the position in the fragment, and `size` is at most DEFORMATTER_CHUNK_BYTES. Returns
 * the bytes of whole frames before the barrier. Each stream must be used up before the next call.
 */
size_t deformatter_take_frames(struct deformatter *deformatter, uint32_t index,
			       const uint8_t *frames, size_t size);

/* The same for trace that is not in frames, which counts as that of ID 1. */
void deformatter_take_raw(struct deformatter *deformatter, uint32_t index, const uint8_t *bytes,
			  size_t size);

/* Drops the first `size` bytes. Fewer than ETM4_LONGEST_PACKET may be left. */
void id_stream_drop(struct id_stream *stream, size_t size);

#endif
