/* gzip through zlib, since libarchive does not verify the checksum. */
#ifndef PERFVET_PERFDATA_GUNZIP_H
#define PERFVET_PERFDATA_GUNZIP_H

#include "perfdata/unpack.h"

/* As unpack_file(), for gzip alone. */
int gunzip_file(struct scratch *scratch, const struct extent *packed,
		bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret);

#endif
