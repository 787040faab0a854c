/* Which file on this machine is meant by an image in a recording. */
#ifndef PERFVET_BINARY_IMAGE_FINDER_H
#define PERFVET_BINARY_IMAGE_FINDER_H

#include "binary/images.h"

/*
 * --binary, --symfs and --vmlinux name what the user will convert with, so they come first, and
 * only there is another build an error or a file taken on trust. Elsewhere the build-id has to
 * match: a fleet's recordings come from other hosts and releases, and the file at a path is often
 * just another file. On the host that recorded, the inode can stand in for a missing build-id.
 */
void image_find(struct images *images, struct image *image);

static inline struct image *image_use(struct images *images, const struct pv_mapping *mapping)
{
	struct image *image = image_of(mapping);

	if (!__atomic_load_n(&image->sought, __ATOMIC_ACQUIRE))
		image_find(images, image);
	return image;
}

#endif
