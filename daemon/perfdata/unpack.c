#include "perfdata/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "perfdata/gunzip.h"

struct unpacker {
	struct archive *archive;
	struct scratch *scratch;
	struct window window;
	uint64_t packed_bytes;
	uint64_t unpacked_bytes;
};

static la_ssize_t supply(struct archive *archive, void *context, const void **ret_bytes)
{
	struct unpacker *unpacker = context;
	const int r = window_move(&unpacker->window, unpacker->packed_bytes);

	if (r < 0) {
		archive_set_error(archive, -r, "%s", g_strerror(-r));
		return ARCHIVE_FATAL;
	}
	unpacker->packed_bytes += unpacker->window.size;
	*ret_bytes = unpacker->window.bytes;
	return (la_ssize_t)unpacker->window.size;
}

static struct unpacker *unpacker_new(struct scratch *scratch, const struct extent *packed)
{
	struct unpacker *unpacker = g_new0(struct unpacker, 1);

	unpacker->scratch = scratch;
	window_init(&unpacker->window, packed, NULL);
	unpacker->archive = archive_read_new();
	/* Named one by one, as the others would have libarchive run programs. */
	archive_read_support_filter_gzip(unpacker->archive);
	archive_read_support_filter_xz(unpacker->archive);
	archive_read_support_filter_zstd(unpacker->archive);
	archive_read_support_filter_bzip2(unpacker->archive);
	return unpacker;
}

static void unpacker_free(struct unpacker *unpacker)
{
	archive_read_free(unpacker->archive);
	window_done(&unpacker->window);
	g_free(unpacker);
}
DEFINE_AUTO(unpacker)

static char *describe_damage(struct unpacker *unpacker)
{
	const char *words = archive_error_string(unpacker->archive);

	return g_strdup(words ? words : "damaged data");
}

static int copy_entry(struct unpacker *unpacker, bool (*wanted)(const uint8_t *, size_t),
		      struct extent *copy)
{
	const void *bytes;
	la_int64_t offset;
	size_t size;
	int status;

	while ((status = archive_read_data_block(unpacker->archive, &bytes, &size, &offset)) ==
	       ARCHIVE_OK) {
		int r;

		if (wanted && copy->size == 0 && !wanted(bytes, size))
			return -ENOEXEC;

		unpacker->unpacked_bytes += size;
		r = problems_check_unpacked(unpacker->scratch->problems, unpacker->packed_bytes,
					    unpacker->unpacked_bytes);
		if (r == 0)
			r = scratch_append(unpacker->scratch, copy, bytes, size);
		if (r < 0)
			return r;
	}
	return status == ARCHIVE_EOF ? 0 : -EBADMSG;
}

static int unpack_any(struct scratch *scratch, const struct extent *packed,
		      bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret)
{
	AUTO(unpacker) unpacker = unpacker_new(scratch, packed);
	struct extent copy = scratch_begin(scratch);
	struct archive_entry *entry;
	int r = -EBADMSG;

	archive_read_support_format_raw(unpacker->archive);
	archive_read_support_format_empty(unpacker->archive);
	if (archive_read_open(unpacker->archive, unpacker, NULL, supply, NULL) == ARCHIVE_OK) {
		const int status = archive_read_next_header(unpacker->archive, &entry);

		if (archive_filter_count(unpacker->archive) < 2)
			return -ENOEXEC;
		if (status == ARCHIVE_OK)
			r = copy_entry(unpacker, wanted, &copy);
		else if (status == ARCHIVE_EOF)
			r = 0;
	}
	if (r < 0 && r != -EBADMSG)
		return r;

	*ret = (struct unpacked){ copy, r < 0 ? describe_damage(unpacker) : NULL };
	return 0;
}

int unpack_file(struct scratch *scratch, const struct extent *packed,
		bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret)
{
	const int r = gunzip_file(scratch, packed, wanted, ret);

	return r == -ENOEXEC ? unpack_any(scratch, packed, wanted, ret) : r;
}

int unpack_tarball(struct scratch *scratch, const struct extent *packed,
		   void (*take)(void *context, const struct extent *member), void *context,
		   char **ret_damage)
{
	AUTO(unpacker) unpacker = unpacker_new(scratch, packed);
	struct archive_entry *entry;
	int status;

	archive_read_support_format_tar(unpacker->archive);
	status = archive_read_open(unpacker->archive, unpacker, NULL, supply, NULL);
	/* A warning is about a member's name, and we go by build-ids alone. */
	while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
		struct extent member = scratch_begin(scratch);
		int r;

		status = archive_read_next_header(unpacker->archive, &entry);
		if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) ||
		    archive_entry_filetype(entry) != AE_IFREG)
			continue;

		r = copy_entry(unpacker, NULL, &member);
		if (r == -EBADMSG)
			break;
		if (r < 0)
			return r;
		take(context, &member);
	}
	if (status == ARCHIVE_EOF)
		return 0;

	*ret_damage = describe_damage(unpacker);
	return -EBADMSG;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DStream, ZSTD_freeDStream)

static int inflate_piece(struct scratch *scratch, ZSTD_DStream *stream, ZSTD_inBuffer *input,
			 uint64_t packed_bytes, struct extent *copy)
{
	g_autofree uint8_t *buffer = g_malloc(WINDOW_BYTES);
	ZSTD_outBuffer output;
	int r;

	do {
		output = (ZSTD_outBuffer){ buffer, WINDOW_BYTES, 0 };
		if (ZSTD_isError(ZSTD_decompressStream(stream, &output, input)))
			return -EBADMSG;
		r = scratch_append(scratch, copy, buffer, output.pos);
		if (r == 0)
			r = problems_check_unpacked(scratch->problems, packed_bytes, copy->size);
	} while (r == 0 && (input->pos < input->size || output.pos == output.size));
	return r;
}

int unpack_zstd(struct scratch *scratch, const struct extent *packed, struct extent *ret)
{
	g_autoptr(ZSTD_DStream) stream = ZSTD_createDStream();
	g_autofree uint8_t *buffer = g_malloc(WINDOW_BYTES);
	struct extent copy = { .fd = scratch->fd, .start = scratch->size };

	for (uint64_t done = 0; done < packed->size; done += WINDOW_BYTES) {
		ZSTD_inBuffer input = { buffer, MIN(WINDOW_BYTES, packed->size - done), 0 };
		int r = extent_read(packed, done, input.size, buffer);

		if (r == 0)
			r = inflate_piece(scratch, stream, &input, packed->size, &copy);
		if (r < 0)
			return r;
	}
	*ret = copy;
	return 0;
}
