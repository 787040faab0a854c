#include "perfdata/chunks.h"

/* With what a thread makes of it, a chunk should stay in that processor's own cache. */
#define DEFAULT_CHUNK_BYTES ((size_t)128 * 1024)

void chunk_index_init(struct chunk_index *index, size_t chunk_bytes)
{
	*index = (struct chunk_index){ .chunk_bytes = chunk_bytes ?: DEFAULT_CHUNK_BYTES,
				       .runs = g_array_new(false, false,
							   sizeof(struct record_run)) };
}

void chunk_index_done(struct chunk_index *index)
{
	g_array_unref(index->runs);
}

void chunk_index_add(struct chunk_index *index, const struct record *record)
{
	GArray *runs = index->runs;
	struct record_run *last =
		runs->len ? &g_array_index(runs, struct record_run, runs->len - 1) : NULL;

	index->packed |= record->storage != RECORD_STORED_PLAIN;
	if (index->packed)
		return;

	if (last && last->size < index->chunk_bytes && last->count < CHUNK_MOST_RECORDS &&
	    last->part == record->part && last->offset + last->size == record->offset) {
		last->size += record_size(record);
		last->count++;
	} else {
		const struct record_run run = { record->part, 1, record->offset,
						record_size(record), record->number };

		g_array_append_val(runs, run);
	}
}

void chunk_done(struct chunk *chunk)
{
	g_clear_pointer(&chunk->bytes, g_byte_array_unref);
	g_free(chunk->records);
}

void chunk_reader_init(struct chunk_reader *reader, struct perfdata *perfdata,
		       const struct chunk_index *index)
{
	*reader = (struct chunk_reader){
		.index = index,
		.stream = index->packed ? stream_new(perfdata, STREAM_LATER_PASS) : NULL,
	};
}

void chunk_reader_done(struct chunk_reader *reader)
{
	stream_free(reader->stream);
}

static bool copy_from_stream(struct chunk_reader *reader, struct chunk *chunk)
{
	const uint8_t *at;

	while (!reader->failed && chunk->count < CHUNK_MOST_RECORDS &&
	       chunk->bytes->len < reader->index->chunk_bytes) {
		struct record *record = &chunk->records[chunk->count];
		const int status = stream_next(reader->stream, record);

		reader->failed = status < 0;
		chunk->status = MIN(status, 0);
		if (status <= 0)
			break;
		g_byte_array_append(chunk->bytes, record_bytes(record),
				    (unsigned)record_size(record));
		chunk->count++;
	}

	at = chunk->bytes->data;
	for (size_t i = 0; i < chunk->count; i++) {
		chunk->records[i].body.at = at + RECORD_HEADER_BYTES;
		at += record_size(&chunk->records[i]);
	}
	return chunk->count > 0 || chunk->status < 0;
}

bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk)
{
	if (!chunk->records) {
		chunk->records = g_new(struct record, CHUNK_MOST_RECORDS);
		chunk->bytes = g_byte_array_new();
	}
	chunk->status = 0;
	chunk->count = 0;
	chunk->run = NULL;
	g_byte_array_set_size(chunk->bytes, 0);
	if (reader->stream)
		return copy_from_stream(reader, chunk);
	if (reader->next_run == reader->index->runs->len)
		return false;

	chunk->run = &g_array_index(reader->index->runs, struct record_run, reader->next_run++);
	return true;
}

static int read_run(const struct perfdata *perfdata, const struct record_run *run,
		    GByteArray *bytes)
{
	struct extent file = perfdata->file;
	const int r =
		run->part ? extent_of_file(perfdata->files->parts[run->part - 1].fd, &file) : 0;

	g_byte_array_set_size(bytes, (unsigned)run->size);
	return r < 0 ? r : extent_read(&file, run->offset, run->size, bytes->data);
}

void chunk_load(const struct perfdata *perfdata, struct chunk *chunk)
{
	const struct record_run *run = chunk->run;
	const bool big_endian = perfdata->big_endian;

	if (!run || (chunk->status = read_run(perfdata, run, chunk->bytes)) < 0)
		return;

	for (size_t at = 0; chunk->count < run->count; chunk->count++) {
		const uint8_t *header = chunk->bytes->data + at;
		const size_t size = run->size - at >= RECORD_HEADER_BYTES
					    ? load_u16(header + 6, big_endian)
					    : 0;

		/* The file has changed since the first pass. */
		if (size < RECORD_HEADER_BYTES || size > run->size - at) {
			chunk->status = -ESTALE;
			return;
		}
		chunk->records[chunk->count] = (struct record){
			.type = load_u32(header, big_endian),
			.misc = load_u16(header + 4, big_endian),
			.body = { header + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES,
				  big_endian, false },
			.part = run->part,
			.offset = run->offset + at,
			.number = run->first_number + chunk->count,
		};
		at += size;
	}
}
