/* A later pass over the records, cut into pieces that threads can read and work on side by side. */
#ifndef PERFVET_PERFDATA_PIECES_H
#define PERFVET_PERFDATA_PIECES_H

#include "perfdata/stream.h"

#define PIECE_MOST_RECORDS 1024

/* Records that lie one after the other in one file. */
struct record_run {
	uint32_t part;
	uint32_t count;
	uint64_t offset;
	uint64_t size;
	uint64_t first_number;
};

/* Where the first pass found the records. */
struct piece_index {
	size_t piece_bytes;
	GArray *runs; /* struct record_run */
	bool packed; /* some records are compressed or split, so only a stream can give them */
};

/* A `piece_bytes` of 0 gives the default. */
void piece_index_init(struct piece_index *index, size_t piece_bytes);
void piece_index_done(struct piece_index *index);
void piece_index_add(struct piece_index *index, const struct record *record);

/* Zeroed, it is ready, and it can be used again and again. */
struct piece {
	int status; /* a negative errno ends the pass after these records */
	size_t count;
	struct record *records; /* without their payloads */
	GByteArray *bytes;
	const struct record_run *run;
};

void piece_done(struct piece *piece);

struct piece_reader {
	const struct piece_index *index;
	size_t next_run;
	struct stream *stream; /* if the records are packed */
	bool failed;
};

void piece_reader_init(struct piece_reader *reader, struct perfdata *perfdata,
		       const struct piece_index *index);
void piece_reader_done(struct piece_reader *reader);

/* One call at a time. False after the last piece. */
bool piece_reader_next(struct piece_reader *reader, struct piece *piece);

/* Then, on any thread: completes the piece. */
void piece_load(const struct perfdata *perfdata, struct piece *piece);

#endif
