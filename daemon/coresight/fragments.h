/*
 * Cuts trace buffers (AUXTRACE records) into the runs of a tracer (AUX records). No decoder state
 * carries from one run to the next.
 */
#ifndef PERFVET_CORESIGHT_FRAGMENTS_H
#define PERFVET_CORESIGHT_FRAGMENTS_H

#include <inttypes.h>

#include "process/processes.h"

struct tracer_run {
	uint64_t stream_offset; /* of its first byte; in a snapshot, of its end */
	uint64_t size;
	uint64_t flags;
	uint64_t time;
	uint64_t record_offset;
	uint32_t part;
	uint32_t cpu;
	uint32_t tid;
	bool missing; /* the file lacks some of its bytes */
};

struct fragment {
	struct extent bytes;
	uint64_t stream_offset;
	uint64_t record_offset; /* of the buffer */
	struct time_span period; /* when it was traced, on the time line of mappings */
	uint32_t part;
	uint32_t cpu; /* of the buffer; PV_UNKNOWN_ID if that is a thread's */
	uint32_t tid; /* of a thread's buffer; otherwise PV_UNKNOWN_ID */
	bool raw; /* one CPU's packets, not in frames */
};

struct fragments {
	struct processes *processes;
	GArray *buffers;
	GArray *runs; /* struct tracer_run, in file order */
	GArray *list; /* struct fragment, by buffer's owner and then in stream order */
	uint64_t trace_bytes;
};

void fragments_init(struct fragments *fragments, struct processes *processes);
void fragments_done(struct fragments *fragments);

/* Records of other types are ignored. */
int fragments_absorb(struct fragments *fragments, const struct record *record);

/* Fills `list`, once every record has been seen. */
int fragments_match(struct fragments *fragments);

static inline const struct fragment *fragment_at(const struct fragments *fragments, size_t index)
{
	return &g_array_index(fragments->list, struct fragment, index);
}

#endif
