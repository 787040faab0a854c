/* A later pass over the records, cut into chunks that threads can read and work on side by side. */
#ifndef PERFVET_PERFDATA_CHUNKS_H
#define PERFVET_PERFDATA_CHUNKS_H

#include "perfdata/stream.h"

#define CHUNK_MOST_RECORDS 1024

/* Records that lie one after the other in one file. */
struct record_run {
	uint32_t part;
	uint32_t count;
	uint64_t offset;
	uint64_t size;
	uint64_t first_number;
};

/* Where the first pass found the records. */
struct chunk_index {
	size_t chunk_bytes;
	GArray *runs; /* struct record_run */
	bool packed; /* some records are compressed or split, so only a stream can give them */
};

/* A `chunk_bytes` of 0 gives the default. */
void chunk_index_init(struct chunk_index *index, size_t chunk_bytes);
void chunk_index_done(struct chunk_index *index);
void chunk_index_add(struct chunk_index *index, const struct record *record);

/* Zeroed, it is ready, and it can be used again and again. */
struct chunk {
	int status; /* a negative errno ends the pass after these records */
	size_t count;
	struct record *records; /* without their payloads */
	GByteArray *bytes;
	const struct record_run *run;
};

void chunk_done(struct chunk *chunk);

struct chunk_reader {
	const struct chunk_index *index;
	size_t next_run;
	struct stream *stream; /* if the records are packed */
	bool failed;
};

void chunk_reader_init(struct chunk_reader *reader, struct perfdata *perfdata,
		       const struct chunk_index *index);
void chunk_reader_done(struct chunk_reader *reader);

/* One call at a time. False after the last chunk. */
bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk);

/* Then, on any thread: completes the chunk. */
void chunk_load(const struct perfdata *perfdata, struct chunk *chunk);

#endif
