/* Where images may be looked for, and how to open one without naming a path to the kernel. */
#ifndef PERFVET_BINARY_IMAGE_ROOTS_H
#define PERFVET_BINARY_IMAGE_ROOTS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

enum image_root_kind {
	IMAGE_ROOT_SYMFS,
	IMAGE_ROOT_VMLINUX, /* the file itself; the path asked for is empty */
	IMAGE_ROOT_BUILDID_DIR,
	IMAGE_ROOT_HOST, /* this machine's / */
	IMAGE_ROOT_BINARY, /* like IMAGE_ROOT_VMLINUX */
	/* These two hold only files named perf-PID.map, and the first also MANIFEST_NAME. */
	IMAGE_ROOT_SORTED_MAPS, /* NAME.maps, which `collect` and sorting fill */
	IMAGE_ROOT_BESIDE, /* the folder that the recording is in */
	IMAGE_ROOT_LIVE, /* only for `collect`; see input/live_host.h */
};

/* See binary/manifest.h. */
#define MANIFEST_NAME "manifest.json"

/* The only files of the kernel's own that the host's image root gives out. */
#define HOST_KALLSYMS "/proc/kallsyms"
#define HOST_KERNEL_NOTES "/sys/kernel/notes"
#define HOST_KERNEL_RELEASE "/proc/sys/kernel/osrelease"

struct image_root {
	enum image_root_kind kind;
	const char *path; /* for messages */
};

/* Whether the user named it as what a converter will get. */
static inline bool image_root_is_given(const struct image_root *image_root)
{
	return image_root->kind == IMAGE_ROOT_SYMFS || image_root->kind == IMAGE_ROOT_VMLINUX ||
	       image_root->kind == IMAGE_ROOT_BINARY;
}

/* The folder in it that may be a cache by build-id, or NULL. */
static inline const char *image_root_cache(const struct image_root *image_root)
{
	if (image_root->kind == IMAGE_ROOT_SYMFS)
		return "/.debug";
	return image_root->kind == IMAGE_ROOT_BUILDID_DIR ? "" : NULL;
}

static inline bool is_absent(int r)
{
	return r == -ENOENT || r == -ENOTDIR || r == -ENAMETOOLONG;
}

struct image_roots {
	const struct image_root *list;
	size_t count;
	/*
	 * Opens the regular file `path` for reading as if list[index] were the root directory.
	 * Returns a descriptor that the caller owns, or a negative errno.
	 */
	int (*open)(void *context, size_t index, const char *path);
	void *context;
};

#endif
