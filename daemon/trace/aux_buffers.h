/*
 * Matches the buffers that hold trace (AUXTRACE records) with the runs of the tracer that filled
 * them (AUX records). A fragment is the part of one buffer that one run wrote.
 */
#ifndef PERFVET_TRACE_AUX_BUFFERS_H
#define PERFVET_TRACE_AUX_BUFFERS_H

#include <inttypes.h>

#include "process/processes.h"
#include "trace/clock.h"

struct aux_run {
	uint64_t stream_offset; /* of its first byte; in a snapshot, of its end */
	uint64_t size;
	uint64_t flags;
	uint64_t time;
	uint64_t record_offset;
	uint32_t part;
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	bool missing; /* the file lacks some of its bytes */
};

struct fragment {
	struct extent bytes;
	uint64_t stream_offset;
	uint64_t record_offset; /* of the buffer */
	uint64_t aux_flags; /* PERF_AUX_FLAG_* of its run; 0 if no AUX record describes it */
	struct time_span time_span; /* when it was traced, on the time line of mappings */
	uint32_t part;
	uint32_t cpu; /* of the buffer; PV_UNKNOWN_ID if that is a thread's */
	uint32_t tid; /* of a thread's buffer; otherwise PV_UNKNOWN_ID */
	uint32_t sole_pid; /* the only process that can have run in it, or PV_UNKNOWN_ID */
	bool raw; /* one CPU's packets, not in frames */
};

/* In its stream; exclusive. */
static inline uint64_t fragment_end(const struct fragment *fragment)
{
	return fragment->stream_offset + fragment->bytes.size;
}

static inline void fragment_drop_front(struct fragment *fragment, uint64_t size)
{
	fragment->stream_offset += size;
	fragment->bytes.start += size;
	fragment->bytes.size -= size;
}

/* An AUXTRACE record. */
struct aux_buffer {
	uint64_t stream; /* the same for all buffers of one CPU, or of one thread */
	uint64_t reference; /* the tracer's clock when perf read the buffer */
	struct fragment whole;
	bool claimed; /* an AUX record describes some of it */
};

struct aux_buffers {
	struct processes *processes;
	GArray *buffers; /* struct aux_buffer; once matched, by stream and then by offset */
	GArray *runs; /* struct aux_run, in file order */
	GArray *fragments; /* struct fragment, by buffer's owner and then in stream order */
	uint64_t trace_bytes;
	bool system_wide; /* a buffer follows a CPU whatever runs on it, and not a task */
	struct trace_clock clock; /* of the timestamps in them, if the recording describes it */
};

void aux_buffers_init(struct aux_buffers *aux, struct processes *processes);
void aux_buffers_done(struct aux_buffers *aux);

/* Records of other types are ignored. */
int aux_buffers_absorb(struct aux_buffers *aux, const struct record *record);

/* Fills `fragments`, once every record has been seen. */
int aux_buffers_match(struct aux_buffers *aux);

/* The stream that a run wrote to. There must be at least one buffer. */
uint64_t aux_buffers_stream_of(const struct aux_buffers *aux, const struct aux_run *run);

static inline const struct fragment *fragment_at(const struct aux_buffers *aux, size_t index)
{
	return &g_array_index(aux->fragments, struct fragment, index);
}

#endif
