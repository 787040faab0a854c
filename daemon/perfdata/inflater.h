/* The records inside COMPRESSED records, which are one zstd stream per file, cut anywhere. */
#ifndef PERFVET_PERFDATA_INFLATER_H
#define PERFVET_PERFDATA_INFLATER_H

#include <zstd.h>

#include "perfdata/cursor.h"

struct inflater {
	ZSTD_DStream *stream;
	ZSTD_inBuffer input;
	bool drained; /* zstd holds nothing back */
	bool inside_block; /* the input so far ends in the middle of one */
	uint8_t *bytes;
	size_t start; /* of the bytes not yet consumed */
	size_t end;
	uint64_t packed_bytes;
	uint64_t unpacked_bytes;
};

/* A zeroed inflater is ready, and so is one after this. */
void inflater_done(struct inflater *inflater);

/* The bytes must stay valid until inflater_fill() returns 0. */
void inflater_feed(struct inflater *inflater, struct cursor packed);

/*
 * Unpacks until `size` bytes, at most a record's, are at bytes[start]. Returns 1 if they are, 0 if
 * more input is needed, or -EBADMSG with zstd's words in `ret_reason`.
 */
int inflater_fill(struct inflater *inflater, size_t size, const char **ret_reason);

#endif
