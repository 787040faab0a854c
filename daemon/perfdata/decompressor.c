#include "perfdata/decompressor.h"

#include <archive.h>
#include <glib.h>

struct decompressor {
	struct gunzip *gunzip; /* for gzip; the rest is for the other formats */
	struct archive *archive;
	struct window window;
	uint64_t packed_bytes;
	int read_status; /* the negative errno of a failed read */
	int status; /* libarchive's last */
	bool compressed;
};

static la_ssize_t supply(G_GNUC_UNUSED struct archive *archive, void *context,
			 const void **ret_bytes)
{
	struct decompressor *decompressor = context;

	decompressor->read_status = window_move(&decompressor->window, decompressor->packed_bytes);
	if (decompressor->read_status < 0)
		return ARCHIVE_FATAL;

	decompressor->packed_bytes += decompressor->window.size;
	*ret_bytes = decompressor->window.bytes;
	return (la_ssize_t)decompressor->window.size;
}

static bool is_gzip(const struct extent *packed)
{
	uint8_t magic[2];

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

	decompressor->gunzip = gunzip_new(packed);
	decompressor->compressed = true;
	return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
	gunzip_free(decompressor->gunzip);
	archive_read_free(decompressor->archive);
	window_done(&decompressor->window);
	g_free(decompressor);
}

bool decompressor_is_compressed(const struct decompressor *decompressor)
{
	return decompressor->compressed;
}

int decompressor_next(struct decompressor *decompressor, struct unpacked_block *ret)
{
	const void *bytes = NULL;
	la_int64_t offset;
	size_t size = 0;

	if (decompressor->gunzip)
		return gunzip_next(decompressor->gunzip, ret);

	while (decompressor->status == ARCHIVE_OK && size == 0)
		decompressor->status =
			archive_read_data_block(decompressor->archive, &bytes, &size, &offset);

	*ret = (struct unpacked_block){
		.bytes = bytes,
		.packed_bytes = (uint64_t)MAX(archive_filter_bytes(decompressor->archive, -1), 0),
	};
	if (decompressor->status == ARCHIVE_OK)
		ret->size = size;
	else if (decompressor->status != ARCHIVE_EOF)
		ret->damage = archive_error_string(decompressor->archive) ?: "damaged data";
	return decompressor->read_status;
}
