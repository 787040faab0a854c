/* The separate file that holds what was stripped from an image. */
#ifndef PERFVET_BINARY_DEBUG_FILE_H
#define PERFVET_BINARY_DEBUG_FILE_H

#include "binary/images.h"

/*
 * Looks once where perf does: by build-id, by .gnu_debuglink, and in .gnu_debugdata. A separate
 * file has the build-id of the image's file, or else the checksum that its link gives. NULL if
 * there is none, or if the image itself was not found. It lives as long as `images`.
 */
struct elf_file *image_debug_file(struct images *images, struct image *image);

/* The same search for a separate file, in one place. The caller owns what it finds. */
struct elf_file *debug_file_search_in(const struct images *images,
				      const struct image_root *image_root,
				      const struct image *image);

#endif
