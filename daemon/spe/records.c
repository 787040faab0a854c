#include "spe/records.h"

#define CHUNK_BYTES ((size_t)64 * 1024)
/* Cores write 48 to 64 bytes. A record that a cut has spoilt lies within this of the cut. */
#define LONGEST_RECORD_BYTES 256
/* A run with one of these flags may stop in the middle of a record. */
#define CUTTING_FLAGS (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_OVERWRITE)

void spe_reader_init(struct spe_reader *reader, const struct aux_buffers *aux)
{
	*reader = (struct spe_reader){ .aux = aux,
				       .buffer = g_malloc(CHUNK_BYTES + SPE_LONGEST_PACKET_BYTES) };
	reader->unparsed.at = reader->buffer;
}

void spe_reader_done(struct spe_reader *reader)
{
	g_free(reader->buffer);
}

static void report_damage(struct spe_reader *reader, const char *what)
{
	reader->damaged_records++;
	reader->damaged_bytes += reader->parser.offset - reader->parser.record.offset;
	problems_damage(&reader->aux->processes->perfdata->problems, PV_DAMAGE_SPE_RECORD,
			reader->fragment->part, reader->fragment->record_offset,
			"the record at %#" PRIx64 " of the AUX stream %s",
			reader->parser.record.offset, what);
}

/* The loss that cut such a record is reported already, and a snapshot cuts one on purpose. */
static bool was_cut(const struct spe_reader *reader)
{
	const struct fragment *fragment = reader->fragment;

	return (reader->resumed &&
		reader->parser.record.offset - reader->resumed_offset < LONGEST_RECORD_BYTES) ||
	       (fragment->aux_flags & PERF_AUX_FLAG_PARTIAL &&
		fragment_end(fragment) - reader->parser.offset < LONGEST_RECORD_BYTES);
}

static bool is_same_stream(const struct fragment *one, const struct fragment *other)
{
	return one && other && one->cpu == other->cpu && one->tid == other->tid;
}

static void end_stream(struct spe_reader *reader, const struct fragment *next)
{
	const struct perfdata *perfdata = reader->aux->processes->perfdata;
	const struct spe_parser *parser = &reader->parser;
	const bool rest_is_lost = reader->fragment->aux_flags & CUTTING_FLAGS ||
				  is_same_stream(reader->fragment, next) || perfdata->ends_early ||
				  perfdata->problems.records_hidden;
	const bool overlong = parser->offset - parser->record.offset > LONGEST_RECORD_BYTES;

	/* Alignment alone does not start a record. */
	if (parser->in_record && (parser->record.present || parser->record.damage) &&
	    (!rest_is_lost || (overlong && parser->record.damage)))
		report_damage(reader, "has no end");
}

/* Returns false after the last fragment. */
static bool enter_next_fragment(struct spe_reader *reader)
{
	const struct fragment *last = reader->fragment;
	const struct fragment *next = reader->next_fragment < reader->aux->fragments->len
					      ? fragment_at(reader->aux, reader->next_fragment++)
					      : NULL;
	const bool continues = is_same_stream(last, next) &&
			       next->stream_offset == fragment_end(last) &&
			       !(last->aux_flags & CUTTING_FLAGS);

	if (last && !continues)
		end_stream(reader, next);
	if (next && !continues) {
		reader->parser = (struct spe_parser){ .offset = next->stream_offset };
		reader->unparsed.left = 0;
		reader->resumed = next->stream_offset || next->aux_flags & PERF_AUX_FLAG_OVERWRITE;
		reader->resumed_offset = next->stream_offset;
	}
	reader->fragment = next;
	reader->fragment_read_bytes = 0;
	return next;
}

/* Appends the next chunk to what the parser has left over. Returns 0 at the end. */
static int read_chunk(struct spe_reader *reader)
{
	while (!reader->fragment || reader->fragment_read_bytes == reader->fragment->bytes.size)
		if (!enter_next_fragment(reader))
			return 0;

	const struct extent *bytes = &reader->fragment->bytes;
	const size_t kept = reader->unparsed.left;
	const size_t size = MIN(CHUNK_BYTES, bytes->size - reader->fragment_read_bytes);

	memmove(reader->buffer, reader->unparsed.at, kept);

	const int r = extent_read(bytes, reader->fragment_read_bytes, size, reader->buffer + kept);

	if (r < 0)
		return perfdata_read_failed(reader->aux->processes->perfdata, r);

	reader->fragment_read_bytes += size;
	reader->read_bytes += size;
	reader->unparsed = (struct cursor){ .at = reader->buffer, .left = kept + size };
	return 1;
}

int spe_reader_next(struct spe_reader *reader, const struct spe_record **ret)
{
	static const char *const faults[] = {
		[SPE_UNDEFINED_HEADER] = "has a packet header that is not defined",
		[SPE_REPEATED_PACKET] = "has a packet twice",
		[SPE_NO_PC] = "has no instruction address",
	};
	const struct spe_record *record = &reader->parser.record;

	for (;;) {
		if (!spe_parse(&reader->parser, &reader->unparsed)) {
			const int r = read_chunk(reader);

			if (r <= 0)
				return r;
		} else if (record->damage == SPE_SOUND &&
			   reader->parser.offset - record->offset > LONGEST_RECORD_BYTES) {
			report_damage(reader, "has a hole of zeros");
		} else if (record->damage == SPE_SOUND) {
			reader->resumed = false;
			*ret = record;
			return 1;
		} else if (!was_cut(reader)) {
			report_damage(reader, faults[record->damage]);
		}
	}
}
