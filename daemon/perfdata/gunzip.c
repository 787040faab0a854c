#include "perfdata/gunzip.h"

#include <glib.h>
#include <zlib.h>

#define GZIP_ONLY (16 + MAX_WBITS)
#define MAGIC_BYTES 2

struct gunzip {
	z_stream stream;
	struct window window;
	uint64_t packed_bytes;
	const char *damage;
	bool ended;
	uint8_t output[WINDOW_BYTES];
};

struct gunzip *gunzip_new(const struct extent *packed)
{
	struct gunzip *gunzip = g_new0(struct gunzip, 1);

	window_init(&gunzip->window, packed, NULL);
	if (inflateInit2(&gunzip->stream, GZIP_ONLY) != Z_OK)
		g_error("failed to allocate zlib's state");
	return gunzip;
}

void gunzip_free(struct gunzip *gunzip)
{
	if (!gunzip)
		return;

	inflateEnd(&gunzip->stream);
	window_done(&gunzip->window);
	g_free(gunzip);
}

/* Leaves no input at the end of the file. */
static int refill(struct gunzip *gunzip)
{
	const int r = window_move(&gunzip->window, gunzip->packed_bytes);

	if (r < 0)
		return r;
	gunzip->stream.next_in = gunzip->window.bytes;
	gunzip->stream.avail_in = (uInt)gunzip->window.size;
	gunzip->packed_bytes += gunzip->window.size;
	return 0;
}

/* Fills the output, unless the stream ends first. */
static int inflate_block(struct gunzip *gunzip)
{
	z_stream *stream = &gunzip->stream;

	stream->next_out = gunzip->output;
	stream->avail_out = sizeof(gunzip->output);
	while (stream->avail_out > 0 && !gunzip->ended) {
		const int r = stream->avail_in ? 0 : refill(gunzip);

		if (r < 0)
			return r;

		const int status = inflate(stream, Z_NO_FLUSH);

		if (status == Z_STREAM_END)
			inflateReset(stream);
		gunzip->ended = status != Z_OK && status != Z_STREAM_END;
		/* Like gzip, pass over whatever follows the last member. */
		if (gunzip->ended && stream->total_in > MAGIC_BYTES)
			gunzip->damage = status == Z_BUF_ERROR ? "truncated gzip input"
							       : (stream->msg ?: zError(status));
	}
	return 0;
}

int gunzip_next(struct gunzip *gunzip, struct unpacked_block *ret)
{
	const int r = inflate_block(gunzip);
	const size_t size = sizeof(gunzip->output) - gunzip->stream.avail_out;

	*ret = (struct unpacked_block){ gunzip->output, size, gunzip->packed_bytes,
					size == 0 ? gunzip->damage : NULL };
	return r;
}
