/* A run of bytes in an open file, and a window that slides over one. */
#ifndef PERFVET_PERFDATA_EXTENT_H
#define PERFVET_PERFDATA_EXTENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <xxhash.h>

#include "base/thread_pool.h"

/* The descriptor is borrowed. */
struct extent {
	int fd;
	uint64_t start;
	uint64_t size;
};

int extent_of_file(int fd, struct extent *ret);

/* Offset and size both come from a recording, so they are never added. */
static inline bool extent_holds(const struct extent *extent, uint64_t offset, uint64_t size)
{
	return offset <= extent->size && size <= extent->size - offset;
}

/* All of the bytes or an error; -ENODATA if the file has shrunk. */
int extent_read(const struct extent *extent, uint64_t offset, size_t size, void *ret_bytes);

/*
 * Makes all of the bytes readable, for as long as they are wanted and even if the descriptor is
 * closed. Small extents are copied, because a process may have only about 65,000 mappings and
 * `perf inject --jit` makes an image for each method.
 */
int extent_map(const struct extent *extent, const uint8_t **ret_bytes);
void extent_unmap(const uint8_t *bytes, size_t size);
/* Takes the pages out of resident memory. They come back when they are next read. */
void extent_release_pages(const uint8_t *bytes, size_t size);

/* strerror() for what extent_map() returns. */
const char *extent_map_error(int r);

/* Small enough to stay in the processor's cache between the kernel's copy and our parsing. */
#define WINDOW_BYTES ((size_t)256 * 1024)

struct window {
	struct extent extent;
	uint8_t *bytes;
	uint64_t offset; /* of bytes[0] in the extent */
	size_t size;
	XXH3_state_t *hash; /* if set, gets each byte of the extent once, in order */
	uint64_t hashed_bytes;
	struct read_ahead *read_ahead; /* or NULL; it then owns the bytes */
};

void window_init(struct window *window, const struct extent *extent, XXH3_state_t *hash);

/*
 * Lets the pool's threads read ahead of a new window, until window_done(). The window may then only
 * move forwards, and no view may be larger than a record.
 */
void window_read_ahead(struct window *window, struct thread_pool *pool);

void window_done(struct window *window);
int window_move(struct window *window, uint64_t offset);

/* Hashes whatever the window has not passed over. */
int window_finish_hash(struct window *window);

/* The range must lie in the extent and fit WINDOW_BYTES. It is valid until the next call. */
static inline int window_view(struct window *window, uint64_t offset, size_t size,
			      const uint8_t **ret_bytes)
{
	if (offset < window->offset || offset + size > window->offset + window->size) {
		const int r = window_move(window, offset);

		if (r < 0)
			return r;
	}
	*ret_bytes = window->bytes + (offset - window->offset);
	return 0;
}

#endif
