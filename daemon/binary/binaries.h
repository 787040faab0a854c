/* The files that --binary names, and which of a recording's images they stand for. */
#ifndef PERFVET_BINARY_BINARIES_H
#define PERFVET_BINARY_BINARIES_H

#include <perfvet/binary.h>

#include "binary/images.h"

struct binary {
	struct pv_binary view;
	struct build_id build_id;
	const struct image_root *image_root;
};

/*
 * Gives each binary the images that have its build-id, or else its base name, and makes those the
 * targets. The images must have their build-ids, and none may have been looked for yet.
 */
void binaries_match(struct images *images);

/* Whether a converter, which goes by base names, would take `other` for the binary of `image`. */
bool binary_has_namesake(const struct image *image, const struct image *other);

#endif
