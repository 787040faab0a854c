#include "repair/writer.h"

#include "base/file.h"

struct writer *writer_new(struct perfdata *perfdata, int fd)
{
	struct writer *writer = g_malloc(sizeof(*writer) + WINDOW_BYTES);

	*writer = (struct writer){ .perfdata = perfdata, .fd = fd };
	return writer;
}

static void write_at(struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	const int r = writer->failure ? 0 : write_fully_at(writer->fd, offset, bytes, size);

	if (r < 0)
		writer->failure = problems_fail(&writer->perfdata->problems, r,
						"cannot write the output: %s", g_strerror(-r));
}

int writer_flush(struct writer *writer)
{
	write_at(writer, writer->size - writer->buffered_bytes, writer->buffer,
		 writer->buffered_bytes);
	writer->buffered_bytes = 0;
	return writer->failure;
}

/* Returns room for as many of the wanted bytes as fit, which the caller must fill. */
static uint8_t *reserve(struct writer *writer, uint64_t wanted, size_t *ret_size)
{
	if (writer->buffered_bytes == WINDOW_BYTES)
		writer_flush(writer);

	uint8_t *room = writer->buffer + writer->buffered_bytes;

	*ret_size = MIN(wanted, WINDOW_BYTES - writer->buffered_bytes);
	writer->buffered_bytes += *ret_size;
	writer->size += *ret_size;
	return room;
}

void writer_append(struct writer *writer, const void *bytes, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		uint8_t *room = reserve(writer, size - done, &step);

		memcpy(room, (const uint8_t *)bytes + done, step);
	}
}

void writer_append_u64(struct writer *writer, uint64_t value)
{
	uint8_t bytes[8];

	store_u64(bytes, value, writer->perfdata->big_endian);
	writer_append(writer, bytes, sizeof(bytes));
}

void writer_copy(struct writer *writer, const struct extent *source, uint64_t start, uint64_t end)
{
	for (size_t step; start < end && writer->failure == 0; start += step) {
		uint8_t *room = reserve(writer, end - start, &step);
		const int r = extent_read(source, start, step, room);

		if (r < 0)
			writer->failure = perfdata_read_failed(writer->perfdata, r);
	}
}

void writer_patch(struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	writer_flush(writer);
	write_at(writer, offset, bytes, size);
}

void writer_patch_u64(struct writer *writer, uint64_t offset, uint64_t value)
{
	uint8_t bytes[8];

	store_u64(bytes, value, writer->perfdata->big_endian);
	writer_patch(writer, offset, bytes, sizeof(bytes));
}
