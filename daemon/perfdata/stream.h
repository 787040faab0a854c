/* All records of a recording in file order, with compression and splitting undone. */
#ifndef PERFVET_PERFDATA_STREAM_H
#define PERFVET_PERFDATA_STREAM_H

#include "perfdata/record.h"

enum stream_pass {
	/* Reports damage, takes in header records and hashes the content. Must come first. */
	STREAM_FIRST_PASS,
	STREAM_LATER_PASS,
};

struct stream;

struct stream *stream_new(struct perfdata *perfdata, enum stream_pass pass);
void stream_free(struct stream *stream);
DEFINE_AUTO(stream)

/* Returns 1 with a record, 0 at the end of what can be read, or a negative errno. */
int stream_next(struct stream *stream, struct record *ret);

/* How much of the recording has been passed, from 0 to 1. */
double stream_progress(const struct stream *stream);

uint64_t stream_total_bytes(const struct stream *stream);

/* After the end of the first pass. The caller frees it. */
char *stream_content_id(const struct stream *stream);

#endif
