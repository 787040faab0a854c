#include "perfdata/stream.h"

#include <inttypes.h>

#include "base/format.h"
#include "base/number.h"
#include "perfdata/inflater.h"
#include "perfdata/quota.h"
#include "perfdata/stray_text.h"

struct stream {
	struct perfdata *perfdata;
	bool first_pass;
	XXH3_state_t *hash;
	struct thread_pool *readers; /* or NULL */
	GArray *segments;
	size_t next_segment;
	uint64_t passed_bytes; /* of finished segments */
	uint64_t total_bytes;
	uint64_t record_count;

	struct segment segment;
	struct window window;
	uint64_t position;
	struct inflater inflater;
	uint64_t packed_offset; /* of the record being unpacked */
	bool compression_broken;
	GByteArray *joined; /* so far, of a record that simpleperf split */
	uint64_t split_offset;
	bool joined_delivered;
};

static void add_segment(struct stream *stream, const struct extent *file, struct section section,
			uint32_t part, bool hashed)
{
	const uint64_t end = section.offset + section.size;
	const struct segment segment = { *file,		section.offset, end,   end,
					 SEGMENT_WHOLE, part,		hashed };

	g_array_append_val(stream->segments, segment);
	stream->total_bytes += hashed ? file->size : 0;
}

struct stream *stream_new(struct perfdata *perfdata, enum stream_pass pass)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->perfdata = perfdata;
	stream->first_pass = pass == STREAM_FIRST_PASS;
	stream->segments = g_array_new(false, false, sizeof(struct segment));
	stream->joined = g_byte_array_new();
	if (stream->first_pass) {
		stream->hash = XXH3_createState();
		XXH3_128bits_reset(stream->hash);
	}

	if (perfdata->has_feature[FEATURE_SIMPLEPERF_INIT_MAP])
		add_segment(stream, &perfdata->file,
			    perfdata->features[FEATURE_SIMPLEPERF_INIT_MAP], 0, false);
	add_segment(stream, &perfdata->file, perfdata->data, 0, true);
	for (uint32_t i = 0; i < perfdata->files->part_count; i++) {
		struct extent file;

		if (extent_of_file(perfdata->files->parts[i].fd, &file) == 0)
			add_segment(stream, &file, (struct section){ 0, file.size }, i + 1, true);
	}
	return stream;
}

void stream_read_ahead(struct stream *stream, struct thread_pool *pool)
{
	stream->readers = pool;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;

	inflater_done(&stream->inflater);
	window_done(&stream->window);
	g_byte_array_unref(stream->joined);
	g_array_unref(stream->segments);
	XXH3_freeState(stream->hash);
	g_free(stream);
}

G_GNUC_PRINTF(4, 5)
static void report(struct stream *stream, enum pv_damage_kind kind, uint64_t offset,
		   const char *format, ...)
{
	g_autofree char *detail = NULL;

	if (!stream->first_pass)
		return;

	detail = FORMAT_ARGUMENTS(format);
	problems_damage(&stream->perfdata->problems, kind, stream->segment.part, offset, "%s",
			detail);
	stream->perfdata->problems.records_hidden = true;
}

/* Whether the segment ends where its writer happened to stop, with no size to say otherwise. */
static bool end_is_open(const struct stream *stream)
{
	return stream->segment.part > 0 || stream->perfdata->pipe_mode;
}

static bool end_is_reported(const struct stream *stream)
{
	return stream->perfdata->ends_early && stream->segment.end == stream->segment.file.size;
}

static void note_stop(struct stream *stream, enum segment_stop stop, uint64_t offset)
{
	struct segment *segment =
		&g_array_index(stream->segments, struct segment, stream->next_segment - 1);

	segment->stop = stop;
	segment->stop_offset = offset;
}

/* Nothing marks the start of a record, so there is no finding the next one. */
static void abandon_segment(struct stream *stream, enum segment_stop stop)
{
	note_stop(stream, stop, stream->position);
	stream->position = stream->segment.end;
	stream->compression_broken = true;
}

static int report_overrun(struct stream *stream)
{
	const uint64_t left = stream->segment.end - stream->position;

	if (end_is_open(stream) && !end_is_reported(stream))
		report(stream, PV_DAMAGE_CUT, stream->position,
		       "the file ends inside a record, at its byte %" PRIu64, left);
	else if (!end_is_reported(stream))
		report(stream, PV_DAMAGE_RECORD, stream->position,
		       "the section ends inside a record, at its byte %" PRIu64, left);
	abandon_segment(stream, end_is_open(stream) || end_is_reported(stream) ? SEGMENT_CUT
									       : SEGMENT_GARBLED);
	return 0;
}

static void parse_header(const struct stream *stream, const uint8_t *bytes, size_t size,
			 struct record *record)
{
	const bool big_endian = stream->perfdata->big_endian;

	record->type = load_u32(bytes, big_endian);
	record->misc = load_u16(bytes + 4, big_endian);
	record->body = (struct cursor){ bytes + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES,
					big_endian, false };
	record->part = stream->segment.part;
	record->payload.size = 0;
}

static uint64_t payload_size(const struct record *record)
{
	struct cursor body = record->body;

	if (record->type == RECORD_AUXTRACE)
		return cursor_u64(&body);
	return record->type == RECORD_TRACING_DATA ? cursor_u32(&body) : 0;
}

/* Trace that was cut short is still worth decoding as far as it goes. */
static void take_payload(struct stream *stream, struct record *record, size_t size)
{
	const uint64_t start = stream->position + size;
	const uint64_t claimed = payload_size(record);

	record->payload =
		(struct extent){ stream->segment.file.fd, stream->segment.file.start + start,
				 MIN(claimed, stream->segment.end - start) };
	if (record->payload.size < claimed)
		report_overrun(stream);
	else
		stream->position = start + claimed;
}

/* Returns 1 if the segment was abandoned because what comes next cannot be a record of it. */
static int reject_impostor(struct stream *stream, uint32_t type)
{
	const size_t size = MIN(stream->segment.end - stream->position, STRAY_TEXT_BYTES);
	const uint8_t *bytes = NULL;
	int r;

	if (type < RECORD_FIRST_TOOL_TYPE) {
		report(stream, PV_DAMAGE_HEADER, stream->position,
		       "it describes no events, yet the file has records of one");
	} else {
		r = window_view(&stream->window, stream->position, size, &bytes);
		if (r < 0)
			return perfdata_read_failed(stream->perfdata, r);
		if (!starts_with_line_of_text(bytes, size))
			return 0;
		report(stream, PV_DAMAGE_TEXT, stream->position,
		       "text stands where a record should start, hiding the %s bytes from there on",
		       number_format(stream->segment.end - stream->position).text);
	}
	abandon_segment(stream, SEGMENT_GARBLED);
	return 1;
}

static bool is_suspect_type(const struct stream *stream, uint32_t type)
{
	return type > UINT16_MAX ||
	       (type < RECORD_FIRST_TOOL_TYPE && stream->perfdata->events.list->len == 0 &&
		!stream->perfdata->pipe_mode);
}

static int next_plain(struct stream *stream, struct record *record)
{
	const uint64_t left = stream->segment.end - stream->position;
	const uint8_t *bytes = NULL;
	size_t size;
	int r;

	if (left < RECORD_HEADER_BYTES)
		return left ? report_overrun(stream) : 0;

	r = window_view(&stream->window, stream->position, RECORD_HEADER_BYTES, &bytes);
	if (r < 0)
		return perfdata_read_failed(stream->perfdata, r);

	const uint32_t type = load_u32(bytes, stream->perfdata->big_endian);

	size = load_u16(bytes + 6, stream->perfdata->big_endian);
	if (G_UNLIKELY(is_suspect_type(stream, type)) && (r = reject_impostor(stream, type)) != 0)
		return MIN(r, 0);
	if (size < RECORD_HEADER_BYTES) {
		report(stream, PV_DAMAGE_RECORD, stream->position,
		       "a record gives its size as %zu, hiding the %s bytes from there on", size,
		       number_format(left).text);
		abandon_segment(stream, SEGMENT_GARBLED);
		return 0;
	}
	if (size > left)
		return report_overrun(stream);

	r = window_view(&stream->window, stream->position, size, &bytes);
	if (r < 0)
		return perfdata_read_failed(stream->perfdata, r);

	parse_header(stream, bytes, size, record);
	record->offset = stream->position;
	record->storage = RECORD_STORED_PLAIN;
	if (record->type == RECORD_AUXTRACE || record->type == RECORD_TRACING_DATA)
		take_payload(stream, record, size);
	else
		stream->position += size;
	return 1;
}

static int break_compression(struct stream *stream, const char *reason)
{
	report(stream, PV_DAMAGE_COMPRESSION, stream->packed_offset,
	       "compressed records cannot be unpacked from here on: %s", reason);
	stream->compression_broken = true;
	inflater_done(&stream->inflater);
	return 0;
}

static int next_unpacked(struct stream *stream, struct record *record)
{
	struct inflater *inflater = &stream->inflater;
	const char *reason = "a record in them is shorter than its header";
	int status = inflater_fill(inflater, RECORD_HEADER_BYTES, &reason);
	size_t size = 0;

	if (status > 0) {
		size = load_u16(inflater->bytes + inflater->start + 6,
				stream->perfdata->big_endian);
		status = size < RECORD_HEADER_BYTES ? -EBADMSG
						    : inflater_fill(inflater, size, &reason);
	}
	if (status <= 0)
		return status < 0 ? break_compression(stream, reason) : 0;

	parse_header(stream, inflater->bytes + inflater->start, size, record);
	record->offset = stream->packed_offset;
	record->storage = RECORD_STORED_COMPRESSED;
	inflater->start += size;
	status = scratch_check_size(&stream->perfdata->scratch, inflater->unpacked_bytes);
	return status < 0 ? status : 1;
}

static void feed_inflater(struct stream *stream, const struct record *record)
{
	struct cursor packed = record->body;

	if (stream->first_pass)
		stream->perfdata->compressed_records = true;
	stream->packed_offset = record->offset;
	if (record->type == RECORD_COMPRESSED2)
		packed = cursor_slice(&packed, cursor_u64(&packed));

	if (stream->compression_broken)
		return;
	if (packed.overrun)
		break_compression(stream, "the record is shorter than the data it claims");
	else
		inflater_feed(&stream->inflater, packed);
}

static int next_in_segment(struct stream *stream, struct record *record)
{
	for (;;) {
		int status = stream->inflater.stream ? next_unpacked(stream, record) : 0;

		if (status != 0)
			return status;

		status = next_plain(stream, record);
		if (status <= 0 ||
		    (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
			return status;
		feed_inflater(stream, record);
	}
}

/* Returns 1 if there is another segment. */
static int advance_segment(struct stream *stream)
{
	const int r = window_finish_hash(&stream->window);

	if (r < 0)
		return perfdata_read_failed(stream->perfdata, r);

	if ((stream->inflater.end > stream->inflater.start || stream->inflater.inside_block) &&
	    !stream->compression_broken && !end_is_reported(stream)) {
		report(stream, end_is_open(stream) ? PV_DAMAGE_CUT : PV_DAMAGE_COMPRESSION,
		       stream->packed_offset, "the compressed data ends inside a record");
		if (stream->first_pass)
			stream->perfdata->compressed_tail_lost = true;
	}
	if (stream->joined->len > 0 && !stream->joined_delivered && end_is_reported(stream))
		note_stop(stream, SEGMENT_CUT, stream->split_offset);
	g_byte_array_set_size(stream->joined, 0);
	inflater_done(&stream->inflater);
	stream->compression_broken = false;
	if (stream->next_segment == stream->segments->len)
		return 0;

	stream->passed_bytes += stream->segment.hashed ? stream->segment.file.size : 0;
	stream->segment = g_array_index(stream->segments, struct segment, stream->next_segment++);
	stream->position = stream->segment.start;
	window_done(&stream->window);
	window_init(&stream->window, &stream->segment.file,
		    stream->segment.hashed ? stream->hash : NULL);
	if (stream->readers && stream->segment.hashed)
		window_read_ahead(&stream->window, stream->readers);
	return 1;
}

/* Returns 1 when `record` has become the whole of what was split. */
static int join_split_record(struct stream *stream, struct record *record)
{
	GByteArray *joined = stream->joined;

	if (stream->joined_delivered)
		g_byte_array_set_size(joined, 0);
	stream->joined_delivered = record->type == RECORD_SPLIT_END;

	if (record->type == RECORD_SPLIT_END) {
		record->storage = RECORD_STORED_SPLIT;
		if (joined->len >= RECORD_HEADER_BYTES)
			parse_header(stream, joined->data, joined->len, record);
		return 1;
	}
	if (joined->len + record->body.left > (size_t)LIMIT_RECORD_MIB << 20)
		return problems_fail(&stream->perfdata->problems, -E2BIG,
				     "past the limit on record size (%u MiB)", LIMIT_RECORD_MIB);
	if (joined->len == 0)
		stream->split_offset = record->offset;
	g_byte_array_append(joined, record->body.at, (unsigned)record->body.left);
	return 0;
}

int stream_next(struct stream *stream, struct record *ret)
{
	int status;

	do {
		status = next_in_segment(stream, ret);
		if (status == 0) {
			const int more = advance_segment(stream);

			if (more <= 0)
				return more;
		} else if (status > 0 &&
			   (ret->type == RECORD_SPLIT || ret->type == RECORD_SPLIT_END)) {
			status = join_split_record(stream, ret);
		}
	} while (status == 0);
	if (status < 0)
		return status;

	ret->number = ++stream->record_count;
	if (stream->first_pass && ret->type >= RECORD_FIRST_TOOL_TYPE)
		status = record_absorb_header(stream->perfdata, ret);
	return status < 0 ? status : 1;
}

const struct segment *stream_segment(const struct stream *stream, uint32_t part)
{
	for (size_t i = part; i < stream->segments->len; i++) {
		const struct segment *segment = &g_array_index(stream->segments, struct segment, i);

		if (segment->part == part && segment->hashed)
			return segment;
	}
	return NULL;
}

double stream_progress(const struct stream *stream)
{
	const uint64_t passed =
		stream->passed_bytes + (stream->segment.hashed ? stream->position : 0);

	return pv_percent(passed, stream->total_bytes) / 100;
}

uint64_t stream_total_bytes(const struct stream *stream)
{
	return stream->total_bytes;
}

char *stream_content_id(const struct stream *stream)
{
	const XXH128_hash_t hash = XXH3_128bits_digest(stream->hash);

	return g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}
