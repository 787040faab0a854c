/* gzip through zlib, since libarchive does not verify the checksum. */
#ifndef PERFVET_PERFDATA_GUNZIP_H
#define PERFVET_PERFDATA_GUNZIP_H

#include "base/cleanup.h"
#include "perfdata/extent.h"

/* The next part of a decompressed stream. It is valid until another is asked for. */
struct unpacked_block {
	const uint8_t *bytes;
	size_t size; /* 0 at the end */
	uint64_t packed_bytes; /* read so far */
	const char *damage; /* at the end, the library's words if the stream is not sound */
};

struct gunzip;

struct gunzip *gunzip_new(const struct extent *packed);
void gunzip_free(struct gunzip *gunzip);
DEFINE_AUTO(gunzip)

/* Fails only if the file cannot be read. A file that is not gzip looks empty. */
int gunzip_next(struct gunzip *gunzip, struct unpacked_block *ret);

#endif
