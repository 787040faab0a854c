/* Where in an image root a file may lie, and how well what lies there fits an image. */
#ifndef PERFVET_BINARY_IMAGE_SEARCH_H
#define PERFVET_BINARY_IMAGE_SEARCH_H

#include "binary/images.h"

enum fit {
	FIT_EXACT,
	FIT_DEBUG_FILE, /* the right build, without its code */
	FIT_UNIDENTIFIED, /* the user gave it, and it or the image has no build-id */
	FIT_OTHER_BUILD, /* the user gave it */
	FIT_NAMESAKE, /* another file at the image's path on this host */
	FIT_NONE,
};

struct candidate {
	struct elf_file *file; /* NULL if there is none */
	const char *path;
	const struct image_root *image_root;
};

struct image_search {
	struct images *images;
	struct image *image;
	struct candidate first[FIT_NONE]; /* of each fit */
	const char *expected_path; /* the first that was tried of those that the user gave */
	const char *obstacle; /* the first thing found that was of no use */
	const char *unusable; /* the first such thing that the user gave */
};

typedef void image_search_fn(struct image_search *search, const struct image_root *image_root);

image_search_fn image_search_file, image_search_by_path, image_search_by_build_id;

/* Searches the image roots of one kind, until a file fits exactly. */
void image_search_each(struct image_search *search, enum image_root_kind kind, image_search_fn *in);

/* A file could not be opened. If that leaves the verdict in doubt, the recording fails. */
void image_search_note_failure(struct image_search *search, const char *path, int r);

#endif
