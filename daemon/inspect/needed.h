/* The shared libraries that a file needs, found as the dynamic linker finds them. */
#ifndef PERFVET_INSPECT_NEEDED_H
#define PERFVET_INSPECT_NEEDED_H

#include "binary/images.h"
#include "result/inspection.h"

/* Looks in the first image root, where the image's file has the image's path. */
void needed_find(const struct images *images, const struct image *image,
		 struct inspection *inspection);

#endif
