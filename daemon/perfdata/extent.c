#include "perfdata/extent.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* This makes the XXH3 functions use the widest vectors that the processor has. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "perfdata/read_ahead.h"

#define LARGEST_COPIED_BYTES (32 << 10)

int extent_of_file(int fd, struct extent *ret)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ESPIPE;

	*ret = (struct extent){ .fd = fd, .size = (uint64_t)status.st_size };
	return 0;
}

int extent_read(const struct extent *extent, uint64_t offset, size_t size, void *ret_bytes)
{
	if (!extent_holds(extent, offset, size))
		return -ENODATA;

	for (size_t done = 0; done < size;) {
		const ssize_t got = TEMP_FAILURE_RETRY(
			pread(extent->fd, (uint8_t *)ret_bytes + done, size - done,
			      (off_t)(extent->start + offset + done)));

		if (got <= 0)
			return got < 0 ? -errno : -ENODATA;
		done += (size_t)got;
	}
	return 0;
}

int extent_map(const struct extent *extent, const uint8_t **ret_bytes)
{
	if (extent->size <= LARGEST_COPIED_BYTES) {
		g_autofree uint8_t *copy = g_malloc(MAX(extent->size, 1));
		const int r = extent_read(extent, 0, extent->size, copy);

		if (r == 0)
			*ret_bytes = g_steal_pointer(&copy);
		return r;
	}

	const size_t lead = extent->start % (size_t)getpagesize();
	const uint8_t *pages = mmap(NULL, lead + extent->size, PROT_READ, MAP_PRIVATE, extent->fd,
				    (off_t)(extent->start - lead));

	if (pages == MAP_FAILED)
		return -errno;
	*ret_bytes = pages + lead;
	return 0;
}

void extent_unmap(const uint8_t *bytes, size_t size)
{
	const size_t lead = (uintptr_t)bytes % (size_t)getpagesize();

	if (size <= LARGEST_COPIED_BYTES)
		g_free((void *)bytes);
	else
		munmap((void *)(bytes - lead), lead + size);
}

void extent_release_pages(const uint8_t *bytes, size_t size)
{
	const size_t lead = (uintptr_t)bytes % (size_t)getpagesize();

	if (size > LARGEST_COPIED_BYTES)
		(void)madvise((void *)(bytes - lead), lead + size, MADV_DONTNEED);
}

const char *extent_map_error(int r)
{
	/* A read-only mapping does not count against memory_limit. */
	if (r == -ENOMEM)
		return "no more files can be mapped; raise ulimit -v or vm.max_map_count";
	return r == -ENODATA ? "the file shrank meanwhile" : g_strerror(-r);
}

void window_init(struct window *window, const struct extent *extent, XXH3_state_t *hash)
{
	*window = (struct window){
		.extent = *extent,
		.bytes = g_malloc(MIN(WINDOW_BYTES, extent->size + 1)),
		.hash = hash,
	};
}

void window_read_ahead(struct window *window, struct thread_pool *pool)
{
	g_clear_pointer(&window->bytes, g_free);
	window->read_ahead = read_ahead_new(pool, &window->extent);
}

void window_done(struct window *window)
{
	if (window->read_ahead)
		window->bytes = NULL;
	g_clear_pointer(&window->read_ahead, read_ahead_free);
	g_clear_pointer(&window->bytes, g_free);
}

static int fill(struct window *window, uint64_t offset)
{
	const size_t size = MIN(WINDOW_BYTES, window->extent.size - offset);
	const int r = extent_read(&window->extent, offset, size, window->bytes);

	window->offset = offset;
	window->size = r < 0 ? 0 : size;
	if (window->hash && offset + window->size > window->hashed_bytes) {
		const size_t known = window->hashed_bytes - offset;

		XXH3_128bits_update(window->hash, window->bytes + known, size - known);
		window->hashed_bytes = offset + size;
	}
	return r;
}

static int move_through_blocks(struct window *window, uint64_t offset)
{
	for (uint64_t end = window->offset + window->size;
	     end < window->extent.size && end < offset + READ_AHEAD_KEPT_BYTES;
	     end = window->offset + window->size) {
		const size_t kept = end - MIN(end, offset);
		size_t size = 0;
		const int r = read_ahead_next(window->read_ahead, kept, &window->bytes, &size);

		window->offset = end - kept;
		window->size = size;
		if (r < 0)
			return r;
		if (window->hash)
			XXH3_128bits_update(window->hash, window->bytes + kept, size - kept);
	}
	return 0;
}

int window_move(struct window *window, uint64_t offset)
{
	if (window->read_ahead)
		return move_through_blocks(window, offset);

	while (window->hash && window->hashed_bytes < offset) {
		const int r = fill(window, window->hashed_bytes);

		if (r < 0)
			return r;
	}
	return fill(window, offset);
}

int window_finish_hash(struct window *window)
{
	return window->hash ? window_move(window, window->extent.size) : 0;
}
