#include "perfdata/inflater.h"

#include <errno.h>
#include <glib.h>

#include "perfdata/extent.h"

/* Between two blocks, this is what zstd asks for next. */
#define BLOCK_HEADER_BYTES 3

void inflater_done(struct inflater *inflater)
{
	ZSTD_freeDStream(inflater->stream);
	g_free(inflater->bytes);
	*inflater = (struct inflater){ 0 };
}

void inflater_feed(struct inflater *inflater, struct cursor packed)
{
	if (!inflater->stream) {
		inflater->stream = ZSTD_createDStream();
		inflater->bytes = g_malloc(WINDOW_BYTES);
	}
	inflater->input = (ZSTD_inBuffer){ packed.at, packed.left, 0 };
	inflater->drained = packed.left == 0;
	inflater->packed_bytes += packed.left;
}

int inflater_fill(struct inflater *inflater, size_t size, const char **ret_reason)
{
	while (inflater->end - inflater->start < size) {
		const size_t kept = inflater->end - inflater->start;
		ZSTD_outBuffer output = { inflater->bytes, WINDOW_BYTES, kept };
		size_t status;

		if (inflater->drained)
			return 0;

		memmove(inflater->bytes, inflater->bytes + inflater->start, kept);
		status = ZSTD_decompressStream(inflater->stream, &output, &inflater->input);
		if (ZSTD_isError(status)) {
			*ret_reason = ZSTD_getErrorName(status);
			return -EBADMSG;
		}
		inflater->inside_block = status != 0 && status != BLOCK_HEADER_BYTES;
		inflater->start = 0;
		inflater->end = output.pos;
		inflater->unpacked_bytes += output.pos - kept;
		inflater->drained =
			inflater->input.pos == inflater->input.size && output.pos < output.size;
	}
	return 1;
}
