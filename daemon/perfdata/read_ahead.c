#include "perfdata/read_ahead.h"

#include <glib.h>

struct read_block {
	uint64_t offset;
	size_t size;
	int status;
	uint8_t *room; /* for the kept bytes, and then the block */
};

struct read_ahead {
	struct thread_pool *pool;
	struct extent extent;
	uint64_t next_offset;
	const uint8_t *given_end;
	uint8_t kept[READ_AHEAD_KEPT_BYTES];
	struct read_block blocks[];
};

static bool plan_block(void *context, size_t slot)
{
	struct read_ahead *reader = context;
	struct read_block *block = &reader->blocks[slot];

	block->offset = reader->next_offset;
	block->size = MIN(WINDOW_BYTES, reader->extent.size - block->offset);
	reader->next_offset += block->size;
	return block->size > 0;
}

static void read_block(void *context, G_GNUC_UNUSED unsigned thread, size_t slot)
{
	struct read_ahead *reader = context;
	struct read_block *block = &reader->blocks[slot];

	if (!block->room)
		block->room = g_malloc(READ_AHEAD_KEPT_BYTES + WINDOW_BYTES);
	block->status = extent_read(&reader->extent, block->offset, block->size,
				    block->room + READ_AHEAD_KEPT_BYTES);
}

struct read_ahead *read_ahead_new(struct thread_pool *pool, const struct extent *extent)
{
	struct read_ahead *reader =
		g_malloc0(sizeof(*reader) + thread_pool_slots(pool) * sizeof(*reader->blocks));

	reader->pool = pool;
	reader->extent = *extent;
	thread_pool_start(pool, &(struct ordered_work){ .next = plan_block,
							.work = read_block,
							.context = reader });
	return reader;
}

void read_ahead_free(struct read_ahead *reader)
{
	if (!reader)
		return;

	thread_pool_stop(reader->pool);
	for (size_t i = 0; i < thread_pool_slots(reader->pool); i++)
		g_free(reader->blocks[i].room);
	g_free(reader);
}

int read_ahead_next(struct read_ahead *reader, size_t kept_bytes, uint8_t **ret_bytes,
		    size_t *ret_size)
{
	const struct read_block *block;
	size_t slot;

	if (kept_bytes)
		memcpy(reader->kept, reader->given_end - kept_bytes, kept_bytes);
	if (!thread_pool_take(reader->pool, &slot))
		return -ENODATA;

	block = &reader->blocks[slot];
	if (block->status < 0)
		return block->status;

	*ret_bytes =
		memcpy(block->room + READ_AHEAD_KEPT_BYTES - kept_bytes, reader->kept, kept_bytes);
	*ret_size = kept_bytes + block->size;
	reader->given_end = *ret_bytes + *ret_size;
	return 0;
}
