#include "perfdata/scratch.h"

#include <errno.h>
#include <unistd.h>

/* The largest page size of any host that we run on. */
#define ALIGNMENT_BYTES (UINT64_C(64) * 1024)

struct extent scratch_begin(struct scratch *scratch)
{
	scratch->size = (scratch->size + ALIGNMENT_BYTES - 1) & ~(ALIGNMENT_BYTES - 1);
	return (struct extent){ .fd = scratch->fd, .start = scratch->size };
}

int scratch_append(struct scratch *scratch, struct extent *extent, const void *bytes, size_t size)
{
	const int r = write_fully_at(scratch->fd, scratch->size, bytes, size);

	if (r < 0)
		return problems_fail(scratch->problems, r,
				     "cannot write the scratch file, in $TMPDIR or /var/tmp: %s",
				     g_strerror(-r));
	scratch->size += size;
	extent->size += size;
	return 0;
}

int scratch_copy_stream(struct scratch *scratch, int fd, struct extent *ret)
{
	g_autofree uint8_t *buffer = g_malloc(WINDOW_BYTES);
	struct extent copy = scratch_begin(scratch);
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, buffer, WINDOW_BYTES))) > 0) {
		const int r = scratch_append(scratch, &copy, buffer, (size_t)got);

		if (r < 0)
			return r;
	}
	if (got < 0)
		return problems_fail(scratch->problems, -EIO, "cannot read: %s", g_strerror(errno));

	*ret = copy;
	return 0;
}
