/* The supervisor's answer to "open this path under that image root". */
#ifndef PERFVET_INPUT_IMAGE_ROOT_H
#define PERFVET_INPUT_IMAGE_ROOT_H

#include "binary/image_roots.h"
#include "input/reader_rights.h"

/*
 * Opens a regular file as if image_root->path were /, for ".." and symlinks too. Refuses the
 * kernel's own filesystems (-EBADFD) and, on the host, whatever is no ELF file or kernel module
 * (-ENOEXEC). The exceptions are the files that hold names: perf-PID.map and those in
 * binary/image_roots.h. Refuses what `rights` do not allow, as reader_rights_open() does (-EACCES).
 * Returns a descriptor or a negative errno. If a folder on the way does not exist, the last
 * argument is the length of its path, so that nothing else need be sought there. Otherwise it is 0.
 */
int image_root_open(const struct image_root *image_root, const struct reader_rights *rights,
		    const char *path, size_t *ret_absent_length);

/* Whether the user cannot even get to the root. */
bool image_root_is_closed(const struct image_root *image_root, const struct reader_rights *rights);

#endif
