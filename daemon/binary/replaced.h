/* Whether a binary on the host that made the recording has been replaced since it was mapped. */
#ifndef PERFVET_BINARY_REPLACED_H
#define PERFVET_BINARY_REPLACED_H

#include "binary/images.h"

/*
 * perf reads build-ids by path when it exits, so the recording then has the successor's, and that
 * matches the file at the path perfectly. A program in a chroot looks the same, and is as wrong.
 */
bool image_was_replaced_while_recording(const struct images *images, const struct image *image);

/*
 * Opens the file at the image's path if this host recorded it, and the file has the recorded inode
 * and has not changed since. That identifies a binary which has no build-id. Otherwise -ENOENT, or
 * why the file cannot be used. It sets `presumed_unchanged` where the file's times leave a doubt.
 */
int image_open_if_unchanged(const struct images *images, struct image *image,
			    struct elf_file **ret);

/* Whether this host made the recording, and the file has not changed since that began. */
bool file_predates_recording(const struct images *images, int fd);

#define IMAGE_NOT_ON_HOST                                                                  \
	"the file at that path is gone, has changed since or was in a container, and the " \
	"recording has no build-id for it, so only --symfs or `perfvet collect` can supply it"

/* The samples contradict a file that was presumed unchanged, so the image is missing after all. */
void image_withdraw(struct image *image);

/* If not, another build at the path has replaced nothing: the process may have had another root
 * directory. */
bool image_path_changed_since_recording(const struct images *images, const struct image *image);

/*
 * Whether `image_root`, where the image was found, is perf's own cache, while the recorded path on
 * this host now holds another build. A converter is most likely given that path.
 */
bool image_was_rebuilt_on_host(const struct images *images, const struct image *image,
			       const struct image_root *image_root);

#endif
