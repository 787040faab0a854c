/* All records of a recording in file order, with compression and splitting undone. */
#ifndef PERFVET_PERFDATA_STREAM_H
#define PERFVET_PERFDATA_STREAM_H

#include "perfdata/record.h"

enum stream_pass {
	/* Reports damage, takes in header records and hashes the content. Must come first. */
	STREAM_FIRST_PASS,
	STREAM_LATER_PASS,
};

enum segment_stop {
	SEGMENT_WHOLE,
	SEGMENT_CUT, /* the file ends inside a record */
	SEGMENT_GARBLED, /* a record has an impossible size */
};

/* A run of records in one file. */
struct segment {
	struct extent file;
	uint64_t start;
	uint64_t end;
	uint64_t stop_offset; /* of the first record that is not whole, or else the end */
	enum segment_stop stop;
	uint32_t part;
	bool hashed;
};

struct stream;

struct stream *stream_new(struct perfdata *perfdata, enum stream_pass pass);
void stream_free(struct stream *stream);
DEFINE_AUTO(stream)

/* Before the first record: has the pool, if there is one, read ahead until the stream is freed. */
void stream_read_ahead(struct stream *stream, struct thread_pool *pool);

/* Returns 1 with a record, 0 at the end of what can be read, or a negative errno. */
int stream_next(struct stream *stream, struct record *ret);

/* The data section, or a data.N file. Where it stops is known once the stream has got there. */
const struct segment *stream_segment(const struct stream *stream, uint32_t part);

/* How much of the recording has been passed, from 0 to 1. */
double stream_progress(const struct stream *stream);

uint64_t stream_total_bytes(const struct stream *stream);

/* After the end of the first pass. The caller frees it. */
char *stream_content_id(const struct stream *stream);

#endif
