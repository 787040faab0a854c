/* Compressed files and tarballs, unpacked into the scratch file. */
#ifndef PERFVET_PERFDATA_UNPACK_H
#define PERFVET_PERFDATA_UNPACK_H

#include "perfdata/scratch.h"

struct unpacked {
	struct extent extent;
	char *damage; /* the library's words if the stream broke off; the caller frees it */
};

/*
 * Unpacks a gzip, xz, zstd or bzip2 file into the scratch file. Gives -ENOEXEC, and keeps nothing,
 * if it is none of these or if `wanted` refuses its first bytes.
 */
int unpack_file(struct scratch *scratch, const struct extent *packed,
		bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret);

/* Returns 0 to go on, or a negative errno. */
typedef int unpack_member_fn(void *context, const char *name, const struct extent *member);

/*
 * Unpacks the regular files of a tarball and hands each to `take`. Returns -EBADMSG, with the
 * library's words in `ret_damage`, if it is cut or fails a checksum. No member can be trusted then.
 */
int unpack_tarball(struct scratch *scratch, const struct extent *packed, unpack_member_fn *take,
		   void *context, char **ret_damage);

/* Unpacks bare zstd frames; -EBADMSG if they are damaged. */
int unpack_zstd(struct scratch *scratch, const struct extent *packed, struct extent *ret);

#endif
