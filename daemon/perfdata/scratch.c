#include "perfdata/scratch.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "perfdata/quota.h"

/* Enough for the structures of an ELF file that is read where it lies. */
#define ALIGNMENT_BYTES UINT64_C(64)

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

int scratch_check_ratio(const struct scratch *scratch, uint64_t packed_bytes,
			uint64_t unpacked_bytes)
{
	if (unpacked_bytes <= scratch->limit_bytes / LIMIT_RATIO_GRACE_DIVISOR ||
	    unpacked_bytes / LIMIT_UNPACKED_RATIO <= packed_bytes)
		return 0;
	return problems_fail(scratch->problems, -E2BIG,
			     "past the limit on compression ratio (%s to 1), which applies beyond "
			     "1/%u of scratch_limit",
			     number_format(LIMIT_UNPACKED_RATIO).text, LIMIT_RATIO_GRACE_DIVISOR);
}

int scratch_check_size(const struct scratch *scratch, uint64_t unpacked_bytes)
{
	if (unpacked_bytes <= scratch->limit_bytes)
		return 0;
	return problems_fail(scratch->problems, -E2BIG,
			     "its compressed records unpack to over %s bytes (scratch_limit)",
			     number_format(scratch->limit_bytes).text);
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
