#include "perfdata/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "perfdata/decompressor.h"

struct unpacker {
	struct scratch *scratch;
	struct decompressor *decompressor;
	struct unpacked_block block;
	uint64_t unpacked_bytes;
	int status; /* a negative errno once reading has failed */
};

static int next_block(struct unpacker *unpacker)
{
	const int r = decompressor_next(unpacker->decompressor, &unpacker->block);

	if (r < 0)
		return problems_fail(unpacker->scratch->problems, r, "cannot read: %s",
				     g_strerror(-r));
	unpacker->unpacked_bytes += unpacker->block.size;
	return scratch_check_ratio(unpacker->scratch, unpacker->block.packed_bytes,
				   unpacker->unpacked_bytes);
}

static int copy_content(struct scratch *scratch, struct decompressor *decompressor,
			bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret)
{
	struct unpacker unpacker = { .scratch = scratch, .decompressor = decompressor };
	const struct unpacked_block *block = &unpacker.block;
	struct extent copy = scratch_begin(scratch);

	if (!decompressor_is_compressed(decompressor))
		return -ENOEXEC;

	do {
		int r = next_block(&unpacker);

		if (r == 0 && copy.size == 0 && block->size > 0 &&
		    !wanted(block->bytes, block->size))
			return -ENOEXEC;
		if (r == 0)
			r = scratch_append(scratch, &copy, block->bytes, block->size);
		if (r < 0)
			return r;
	} while (block->size > 0);

	*ret = (struct unpacked){ copy, g_strdup(block->damage) };
	return 0;
}

int unpack_file(struct scratch *scratch, const struct extent *packed,
		bool (*wanted)(const uint8_t *bytes, size_t size), struct unpacked *ret)
{
	AUTO(decompressor) decompressor = decompressor_new(packed);
	const int r = copy_content(scratch, decompressor, wanted, ret);

	if (r != -ENOEXEC)
		return r;

	/* A web server may have compressed it a second time. */
	AUTO(decompressor) nested = decompressor_new_nested(packed);

	return copy_content(scratch, nested, wanted, ret);
}

typedef struct archive tar_reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tar_reader, archive_read_free)

static la_ssize_t supply_tar(G_GNUC_UNUSED struct archive *tar, void *context,
			     const void **ret_bytes)
{
	struct unpacker *unpacker = context;

	unpacker->status = next_block(unpacker);
	*ret_bytes = unpacker->block.bytes;
	return unpacker->status < 0 ? ARCHIVE_FATAL : (la_ssize_t)unpacker->block.size;
}

/* archive_read_data() fills in the holes of a sparse member. `buffer` has WINDOW_BYTES. */
static int copy_member(struct unpacker *unpacker, struct archive *tar, uint8_t *buffer,
		       struct extent *copy)
{
	la_ssize_t size;

	while ((size = archive_read_data(tar, buffer, WINDOW_BYTES)) > 0) {
		const int r =
			scratch_check_ratio(unpacker->scratch, unpacker->block.packed_bytes,
					    copy->size)
				?: scratch_append(unpacker->scratch, copy, buffer, (size_t)size);

		if (r < 0)
			return r;
	}
	return size < 0 ? -EBADMSG : 0;
}

static int read_members(struct unpacker *unpacker, struct archive *tar, unpack_member_fn *take,
			void *context)
{
	g_autofree uint8_t *buffer = g_malloc(WINDOW_BYTES);
	struct archive_entry *entry;
	int status;

	decompressor_allow_filters(tar);
	archive_read_support_format_tar(tar);
	if (archive_read_open(tar, unpacker, NULL, supply_tar, NULL) != ARCHIVE_OK)
		return -EBADMSG;

	/* A warning is about the character set of a member's name, which does not matter here. */
	while ((status = archive_read_next_header(tar, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN) {
		if (archive_entry_filetype(entry) != AE_IFREG)
			continue;

		struct extent member = scratch_begin(unpacker->scratch);
		const int r =
			copy_member(unpacker, tar, buffer, &member)
				?: take(context, archive_entry_pathname(entry) ?: "", &member);

		if (r < 0)
			return r;
	}
	return status == ARCHIVE_EOF ? 0 : -EBADMSG;
}

int unpack_tarball(struct scratch *scratch, const struct extent *packed, unpack_member_fn *take,
		   void *context, char **ret_damage)
{
	AUTO(decompressor) decompressor = decompressor_new(packed);
	struct unpacker unpacker = { .scratch = scratch, .decompressor = decompressor };
	g_autoptr(tar_reader) tar = archive_read_new();
	int r = read_members(&unpacker, tar, take, context);

	/* The checksum comes after tar's end mark. */
	while (r == 0 && unpacker.block.size > 0)
		r = next_block(&unpacker);
	if (unpacker.status < 0)
		return unpacker.status;
	if (r != -EBADMSG && (r < 0 || !unpacker.block.damage))
		return r;

	*ret_damage =
		g_strdup(unpacker.block.damage ?: archive_error_string(tar) ?: "damaged data");
	return -EBADMSG;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DStream, ZSTD_freeDStream)

static int inflate_block(struct scratch *scratch, ZSTD_DStream *stream, ZSTD_inBuffer *input,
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
			r = scratch_check_ratio(scratch, packed_bytes, copy->size);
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
			r = inflate_block(scratch, stream, &input, packed->size, &copy);
		if (r < 0)
			return r;
	}
	*ret = copy;
	return 0;
}
