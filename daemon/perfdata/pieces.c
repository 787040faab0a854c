#include "perfdata/pieces.h"

/* With what a thread makes of it, a piece should stay in that processor's own cache. */
#define DEFAULT_PIECE_BYTES ((size_t)128 * 1024)

void piece_index_init(struct piece_index *index, size_t piece_bytes)
{
	*index = (struct piece_index){ .piece_bytes = piece_bytes ?: DEFAULT_PIECE_BYTES,
				       .runs = g_array_new(false, false,
							   sizeof(struct record_run)) };
}

void piece_index_done(struct piece_index *index)
{
	g_array_unref(index->runs);
}

void piece_index_add(struct piece_index *index, const struct record *record)
{
	GArray *runs = index->runs;
	struct record_run *last =
		runs->len ? &g_array_index(runs, struct record_run, runs->len - 1) : NULL;

	index->packed |= record->storage != RECORD_STORED_PLAIN;
	if (index->packed)
		return;

	if (last && last->size < index->piece_bytes && last->count < PIECE_MOST_RECORDS &&
	    last->part == record->part && last->offset + last->size == record->offset) {
		last->size += record_size(record);
		last->count++;
	} else {
		const struct record_run run = { record->part, 1, record->offset,
						record_size(record), record->number };

		g_array_append_val(runs, run);
	}
}

void piece_done(struct piece *piece)
{
	g_clear_pointer(&piece->bytes, g_byte_array_unref);
	g_free(piece->records);
}

void piece_reader_init(struct piece_reader *reader, struct perfdata *perfdata,
		       const struct piece_index *index)
{
	*reader = (struct piece_reader){
		.index = index,
		.stream = index->packed ? stream_new(perfdata, STREAM_LATER_PASS) : NULL,
	};
}

void piece_reader_done(struct piece_reader *reader)
{
	stream_free(reader->stream);
}

static bool copy_from_stream(struct piece_reader *reader, struct piece *piece)
{
	const uint8_t *at;

	while (!reader->failed && piece->count < PIECE_MOST_RECORDS &&
	       piece->bytes->len < reader->index->piece_bytes) {
		struct record *record = &piece->records[piece->count];
		const int status = stream_next(reader->stream, record);

		reader->failed = status < 0;
		piece->status = MIN(status, 0);
		if (status <= 0)
			break;
		g_byte_array_append(piece->bytes, record_bytes(record),
				    (unsigned)record_size(record));
		piece->count++;
	}

	at = piece->bytes->data;
	for (size_t i = 0; i < piece->count; i++) {
		piece->records[i].body.at = at + RECORD_HEADER_BYTES;
		at += record_size(&piece->records[i]);
	}
	return piece->count > 0 || piece->status < 0;
}

bool piece_reader_next(struct piece_reader *reader, struct piece *piece)
{
	if (!piece->records) {
		piece->records = g_new(struct record, PIECE_MOST_RECORDS);
		piece->bytes = g_byte_array_new();
	}
	piece->status = 0;
	piece->count = 0;
	piece->run = NULL;
	g_byte_array_set_size(piece->bytes, 0);
	if (reader->stream)
		return copy_from_stream(reader, piece);
	if (reader->next_run == reader->index->runs->len)
		return false;

	piece->run = &g_array_index(reader->index->runs, struct record_run, reader->next_run++);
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

void piece_load(const struct perfdata *perfdata, struct piece *piece)
{
	const struct record_run *run = piece->run;
	const bool big_endian = perfdata->big_endian;

	if (!run || (piece->status = read_run(perfdata, run, piece->bytes)) < 0)
		return;

	for (size_t at = 0; piece->count < run->count; piece->count++) {
		const uint8_t *header = piece->bytes->data + at;
		const size_t size = run->size - at >= RECORD_HEADER_BYTES
					    ? load_u16(header + 6, big_endian)
					    : 0;

		/* The file has changed since the first pass. */
		if (size < RECORD_HEADER_BYTES || size > run->size - at) {
			piece->status = -ESTALE;
			return;
		}
		piece->records[piece->count] = (struct record){
			.type = load_u32(header, big_endian),
			.misc = load_u16(header + 4, big_endian),
			.body = { header + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES,
				  big_endian, false },
			.part = run->part,
			.offset = run->offset + at,
			.number = run->first_number + piece->count,
		};
		at += size;
	}
}
