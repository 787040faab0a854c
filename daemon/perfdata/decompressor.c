#include "perfdata/decompressor.h"

#include <archive.h>
#include <glib.h>
#include <zlib.h>

#define GZIP_ONLY (16 + MAX_WBITS)
#define GZIP_MAGIC_BYTES 2

struct decompressor {
	struct window window;
	uint64_t packed_bytes;
	int read_status; /* the negative errno of a failed read */
	bool compressed;

	struct archive *archive; /* NULL if zlib does the work */
	int status; /* libarchive's last */

	/* gzip goes through zlib, since libarchive does not verify the checksum. */
	z_stream zlib;
	uint8_t *output;
	const char *damage;
	bool ended;
};

/* Moves the window on to the next packed bytes. It is empty at the end of the file. */
static bool read_packed(struct decompressor *decompressor)
{
	decompressor->read_status = window_move(&decompressor->window, decompressor->packed_bytes);
	decompressor->packed_bytes += decompressor->window.size;
	return decompressor->read_status == 0;
}

static la_ssize_t supply(G_GNUC_UNUSED struct archive *archive, void *context,
			 const void **ret_bytes)
{
	struct decompressor *decompressor = context;

	if (!read_packed(decompressor))
		return ARCHIVE_FATAL;
	*ret_bytes = decompressor->window.bytes;
	return (la_ssize_t)decompressor->window.size;
}

static bool is_gzip(const struct extent *packed)
{
	uint8_t magic[GZIP_MAGIC_BYTES];

	return extent_read(packed, 0, sizeof(magic), magic) == 0 && magic[0] == 0x1f &&
	       magic[1] == 0x8b;
}

void decompressor_allow_filters(struct archive *archive)
{
	/* They are named one by one, because libarchive runs programs for some others. */
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
}

struct decompressor *decompressor_new_nested(const struct extent *packed)
{
	struct decompressor *decompressor = g_new0(struct decompressor, 1);
	struct archive *archive = archive_read_new();
	struct archive_entry *entry;

	window_init(&decompressor->window, packed, NULL);
	decompressor_allow_filters(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	decompressor->archive = archive;
	decompressor->status = archive_read_open(archive, decompressor, NULL, supply, NULL);
	/* Opening unpacks the first block, so it is a decompressor that fails there. */
	decompressor->compressed =
		decompressor->status != ARCHIVE_OK || archive_filter_count(archive) > 1;
	if (decompressor->status == ARCHIVE_OK)
		decompressor->status = archive_read_next_header(archive, &entry);
	return decompressor;
}

struct decompressor *decompressor_new(const struct extent *packed)
{
	if (!is_gzip(packed))
		return decompressor_new_nested(packed);

	struct decompressor *decompressor = g_new0(struct decompressor, 1);

	window_init(&decompressor->window, packed, NULL);
	if (inflateInit2(&decompressor->zlib, GZIP_ONLY) != Z_OK)
		g_error("failed to allocate zlib's state");
	decompressor->output = g_malloc(WINDOW_BYTES);
	decompressor->compressed = true;
	return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
	if (!decompressor)
		return;

	inflateEnd(&decompressor->zlib);
	g_free(decompressor->output);
	archive_read_free(decompressor->archive);
	window_done(&decompressor->window);
	g_free(decompressor);
}

bool decompressor_is_compressed(const struct decompressor *decompressor)
{
	return decompressor->compressed;
}

static struct unpacked_block next_from_libarchive(struct decompressor *decompressor)
{
	struct archive *archive = decompressor->archive;
	struct unpacked_block block = { 0 };
	const void *bytes = NULL;
	la_int64_t offset;
	size_t size = 0;

	while (decompressor->status == ARCHIVE_OK && size == 0)
		decompressor->status = archive_read_data_block(archive, &bytes, &size, &offset);

	block.bytes = bytes;
	block.packed_bytes = (uint64_t)MAX(archive_filter_bytes(archive, -1), 0);
	if (decompressor->status == ARCHIVE_OK)
		block.size = size;
	else if (decompressor->status != ARCHIVE_EOF)
		block.damage = archive_error_string(archive) ?: "damaged data";
	return block;
}

/* Fills the output, unless the stream ends first. */
static struct unpacked_block next_from_zlib(struct decompressor *decompressor)
{
	z_stream *zlib = &decompressor->zlib;

	zlib->next_out = decompressor->output;
	zlib->avail_out = WINDOW_BYTES;
	while (zlib->avail_out > 0 && !decompressor->ended) {
		if (zlib->avail_in == 0) {
			if (!read_packed(decompressor))
				break;
			zlib->next_in = decompressor->window.bytes;
			zlib->avail_in = (uInt)decompressor->window.size;
		}

		const int status = inflate(zlib, Z_NO_FLUSH);

		if (status == Z_STREAM_END)
			inflateReset(zlib);
		decompressor->ended = status != Z_OK && status != Z_STREAM_END;
		/* Like gzip, pass over whatever follows the last member. */
		if (decompressor->ended && zlib->total_in > GZIP_MAGIC_BYTES)
			decompressor->damage = status == Z_BUF_ERROR
						       ? "truncated gzip input"
						       : (zlib->msg ?: zError(status));
	}

	const size_t size = WINDOW_BYTES - zlib->avail_out;

	return (struct unpacked_block){ decompressor->output, size, decompressor->packed_bytes,
					size == 0 ? decompressor->damage : NULL };
}

int decompressor_next(struct decompressor *decompressor, struct unpacked_block *ret)
{
	*ret = decompressor->archive ? next_from_libarchive(decompressor)
				     : next_from_zlib(decompressor);
	return decompressor->read_status;
}
