/*
 * What `perfvet collect` learnt on the host and the recording does not say: the ids under which it
 * saved the images that have no recorded build-id, and containers' names. It is a file in
 * NAME.maps, and so travels with the recording NAME.
 */
#ifndef PERFVET_BINARY_MANIFEST_H
#define PERFVET_BINARY_MANIFEST_H

#include "binary/images.h"

/* Sets images->manifest and each image's saved_id. Another recording's manifest is ignored. */
void manifest_load(struct images *images, const char *recording_id);

/* NULL if none was saved. */
const char *manifest_container_name(const struct images *images, const char *container_id);

/* For `collect`. These add to what was loaded. */
void manifest_set_image_id(struct images *images, struct image *image, const struct build_id *id);
void manifest_set_container_name(struct images *images, const char *container_id, const char *name);

/* Free it. */
char *manifest_format(struct images *images, const char *recording_id);

#endif
