#include "coresight/deformatter.h"

#define FRAME_DATA_BYTES 15

/* An even byte with its low bit set is an ID. */
#define ID_MARKS UINT64_C(0x0001000100010001)

void deformatter_done(struct deformatter *deformatter)
{
	for (size_t id = 0; id < TRACE_IDS; id++)
		g_free(deformatter->streams[id]);
}

int deformatter_read_chunk(const struct fragment *fragment, uint64_t offset, uint8_t *chunk)
{
	size_t size = MIN(fragment->bytes.size - offset, DEFORMATTER_CHUNK_BYTES);

	if (!fragment->raw)
		size -= size % FRAME_BYTES;
	return extent_read(&fragment->bytes, offset, size, chunk) ?: (int)size;
}

void deformatter_reset(struct deformatter *deformatter)
{
	deformatter->current_id = 0;
	for (size_t id = 0; id < TRACE_IDS; id++)
		if (deformatter->streams[id])
			id_stream_drop(deformatter->streams[id], deformatter->streams[id]->size);
}

void id_stream_drop(struct id_stream *stream, size_t size)
{
	const size_t left = stream->size - size;
	size_t first = stream->map.count;

	while (left && stream->runs[--first].from > size)
		;
	stream->map.count -= first;
	for (size_t i = 0; i < stream->map.count; i++) {
		const struct index_run run = stream->runs[first + i];
		const uint32_t skipped = i == 0 ? (uint32_t)size - run.from : 0;

		stream->runs[i] =
			(struct index_run){ run.from + skipped - (uint32_t)size, run.to + skipped };
	}
	memmove(stream->bytes, stream->bytes + size, left);
	stream->size = left;
}

static struct id_stream *switch_to(struct deformatter *deformatter, uint8_t id)
{
	struct id_stream **stream = &deformatter->streams[id];

	if (!*stream) {
		*stream = g_new(struct id_stream, 1);
		(*stream)->size = 0;
		(*stream)->map = (struct index_map){ (*stream)->runs, 0 };
	}
	deformatter->current_id = id;
	deformatter->seen[id] = true;
	return *stream;
}

static void start_run(struct id_stream *stream, uint32_t index)
{
	stream->runs[stream->map.count++] = (struct index_run){ (uint32_t)stream->size, index };
}

/* Positions are counted as OpenCSD counts them, since that is what perf prints. */
static void take_mixed_frame(struct deformatter *deformatter, uint32_t index, const uint8_t *frame)
{
	struct id_stream *stream = deformatter->streams[deformatter->current_id];
	uint32_t run_index = index;
	bool in_run = false;

	for (unsigned at = 0; at < FRAME_DATA_BYTES; at++) {
		const uint8_t even = frame[at & ~1U];
		const bool flag = frame[FRAME_DATA_BYTES] >> at / 2 & 1;
		const bool changes_id = even & 1 && even >> 1 != deformatter->current_id;

		if (at % 2 || !(even & 1)) {
			if (!in_run)
				start_run(stream, run_index);
			in_run = true;
			stream->bytes[stream->size++] = at % 2 ? frame[at] : even | flag;
		}
		/* With its flag set, an ID applies only after the next byte. */
		if (changes_id && (at % 2 || !flag || at + 1 == FRAME_DATA_BYTES)) {
			stream = switch_to(deformatter, even >> 1);
			run_index = in_run ? index + (at & ~1U) : run_index;
			in_run = false;
		}
	}
}

/* Puts each of four bits into the low bit of an even byte. */
static uint64_t spread_flags(unsigned flags)
{
	return (flags & 15) * UINT64_C(0x0000200040008001) & ID_MARKS;
}

static void end_streams(struct deformatter *deformatter)
{
	for (size_t id = 0; id < TRACE_IDS; id++)
		if (deformatter->streams[id])
			memset(deformatter->streams[id]->bytes + deformatter->streams[id]->size, 0,
			       ETM4_LONGEST_PACKET);
}

size_t deformatter_take_frames(struct deformatter *deformatter, uint32_t index,
			       const uint8_t *frames, size_t size)
{
	size_t at = 0;

	switch_to(deformatter, deformatter->current_id);
	for (; at + FRAME_BYTES <= size && load_u32(frames + at, false) != FRAME_SYNC;
	     at += FRAME_BYTES) {
		const uint8_t *frame = frames + at;
		const uint64_t first = load_u64(frame, false);
		const uint64_t second = load_u64(frame + 8, false);
		const uint64_t data[] = {
			GUINT64_TO_LE(first | spread_flags(frame[FRAME_DATA_BYTES])),
			GUINT64_TO_LE(second | spread_flags(frame[FRAME_DATA_BYTES] >> 4))
		};
		struct id_stream *stream = deformatter->streams[deformatter->current_id];

		if ((first | second) & ID_MARKS) {
			take_mixed_frame(deformatter, index + (uint32_t)at, frame);
			continue;
		}
		if (G_UNLIKELY(!(first | second)))
			deformatter->zero_frames += deformatter->current_id == 0;
		start_run(stream, index + (uint32_t)at);
		memcpy(stream->bytes + stream->size, data, sizeof(data));
		stream->size += FRAME_DATA_BYTES;
	}
	end_streams(deformatter);
	return at;
}

void deformatter_take_raw(struct deformatter *deformatter, uint32_t index, const uint8_t *bytes,
			  size_t size)
{
	struct id_stream *stream = switch_to(deformatter, 1);

	start_run(stream, index);
	memcpy(stream->bytes + stream->size, bytes, size);
	stream->size += size;
	end_streams(deformatter);
}
