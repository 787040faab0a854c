/* Where images may be looked for, and how to open one without naming a path to the kernel. */
#ifndef PERFVET_PROCESS_IMAGE_ROOTS_H
#define PERFVET_PROCESS_IMAGE_ROOTS_H

#include <stddef.h>

enum image_root_kind {
	IMAGE_ROOT_SYMFS,
	IMAGE_ROOT_VMLINUX, /* the root is the file itself; the path asked for is empty */
	IMAGE_ROOT_BUILDID_DIR,
	IMAGE_ROOT_HOST, /* this machine's / */
};

struct image_root {
	enum image_root_kind kind;
	const char *path; /* for messages */
};

struct image_roots {
	const struct image_root *list;
	size_t count;
	/*
	 * Opens the regular file `path` for reading as if list[root] were the root directory.
	 * Returns a descriptor that the caller owns, or a negative errno.
	 */
	int (*open)(void *context, size_t root, const char *path);
	void *context;
};

#endif
