/* The content of a gzip, xz, zstd or bzip2 file, block by block. Any other file passes as it is. */
#ifndef PERFVET_PERFDATA_DECOMPRESSOR_H
#define PERFVET_PERFDATA_DECOMPRESSOR_H

#include "base/cleanup.h"
#include "perfdata/extent.h"

/* The next part of a decompressed stream. It is valid until another is asked for. */
struct unpacked_block {
	const uint8_t *bytes;
	size_t size; /* 0 at the end */
	uint64_t packed_bytes; /* read so far */
	const char *damage; /* at the end, the library's words if the stream is not sound */
};

struct decompressor;

struct decompressor *decompressor_new(const struct extent *packed);

/* This one also takes off the layers of compression inside a gzip file. */
struct decompressor *decompressor_new_nested(const struct extent *packed);

void decompressor_free(struct decompressor *decompressor);
DEFINE_AUTO(decompressor)

bool decompressor_is_compressed(const struct decompressor *decompressor);

/* Fails only if the file cannot be read. Checksums have been verified only at the end. */
int decompressor_next(struct decompressor *decompressor, struct unpacked_block *ret);

/* Lets a libarchive reader unpack the same four formats. */
struct archive;
void decompressor_allow_filters(struct archive *archive);

#endif
