#include "repair/records.h"

#include <inttypes.h>

#include "perfdata/stream.h"

/* Decoders refuse CoreSight trace that ends inside a frame. */
#define TRACE_FRAME_BYTES 16

struct rewrite {
	const struct repair_job *job;
	struct perfdata *perfdata;
	struct sample_fixer *fixer;
	struct stream *stream;
	GArray *moved_traces;
	bool unpacking; /* each record is written by itself; otherwise long runs are copied */

	/* Of the current file. */
	const struct segment *segment;
	struct writer *writer;
	struct writer *part_writer;
	uint64_t passed; /* the input up to here has been dealt with */

	uint64_t unpacked_records;
	uint64_t dropped_bytes;
	uint64_t salvaged_trace_bytes;
};

static int begin_part(struct rewrite *rewrite, uint32_t part)
{
	rewrite->segment = stream_segment(rewrite->stream, part);
	if (!rewrite->segment)
		return perfdata_read_failed(rewrite->perfdata, -EIO);

	rewrite->passed = rewrite->segment->start;
	if (part > 0) {
		g_free(rewrite->part_writer);
		rewrite->part_writer =
			writer_new(rewrite->perfdata, rewrite->job->output_fds[part]);
		rewrite->writer = rewrite->part_writer;
	}
	return 0;
}

static void pass_until(struct rewrite *rewrite, uint64_t offset)
{
	if (!rewrite->unpacking)
		writer_copy(rewrite->writer, &rewrite->segment->file, rewrite->passed, offset);
	rewrite->passed = MAX(rewrite->passed, offset);
}

/* After a power cut a file can be longer than what reached the disk. The rest reads as zeros. */
static bool ends_in_zeros(const struct rewrite *rewrite)
{
	const struct segment *segment = rewrite->segment;
	uint8_t bytes[4096];

	if (segment->part == 0 && !rewrite->perfdata->pipe_mode &&
	    rewrite->perfdata->claimed_data_bytes)
		return false;

	for (uint64_t at = segment->stop_offset; at < segment->end; at += sizeof(bytes)) {
		const size_t size = MIN(sizeof(bytes), segment->end - at);

		if (extent_read(&segment->file, at, size, bytes) < 0 || bytes[0] != 0 ||
		    memcmp(bytes, bytes + 1, size - 1) != 0)
			return false;
	}
	return true;
}

static int finish_part(struct rewrite *rewrite)
{
	const struct segment *segment = rewrite->segment;

	pass_until(rewrite, segment->stop_offset);
	if (segment->stop != SEGMENT_GARBLED || ends_in_zeros(rewrite))
		rewrite->dropped_bytes += segment->end - rewrite->passed;
	else if (rewrite->unpacking)
		return problems_fail(&rewrite->perfdata->problems, -EBADMSG,
				     "cannot repair compressed records (perf record -z) that are "
				     "garbled from offset %#" PRIx64
				     " on, as the rest would be lost",
				     segment->stop_offset);
	else
		pass_until(rewrite, segment->end);
	return writer_flush(rewrite->writer);
}

static int advance_to_part(struct rewrite *rewrite, uint32_t part)
{
	int r = 0;

	while (r == 0 && rewrite->segment->part < part)
		r = finish_part(rewrite) ?: begin_part(rewrite, rewrite->segment->part + 1);
	return r;
}

/* Writes `bytes` and the first `payload_bytes` of its payload in place of the record. */
static void replace_record(struct rewrite *rewrite, const struct record *record,
			   const uint8_t *bytes, size_t size, uint64_t payload_bytes)
{
	pass_until(rewrite, record->offset);
	if (record->type == RECORD_AUXTRACE && record->part == 0) {
		const struct moved_trace moved = { record->offset, rewrite->writer->size, size };

		g_array_append_vals(rewrite->moved_traces, &moved, 1);
	}
	writer_append(rewrite->writer, bytes, size);
	writer_copy(rewrite->writer, &record->payload, 0, payload_bytes);
	if (record->storage == RECORD_STORED_PLAIN)
		rewrite->passed = record->offset + record_size(record) + payload_bytes;
}

static void salvage_trace(struct rewrite *rewrite, const struct record *record)
{
	const uint64_t kept = record->payload.size - record->payload.size % TRACE_FRAME_BYTES;

	if (record->type != RECORD_AUXTRACE || rewrite->segment->stop != SEGMENT_CUT || kept == 0)
		return;

	g_autofree uint8_t *bytes = g_memdup2(record_bytes(record), record_size(record));

	store_u64(bytes + RECORD_HEADER_BYTES, kept, record->body.big_endian);
	replace_record(rewrite, record, bytes, record_size(record), kept);
	rewrite->salvaged_trace_bytes += kept;
}

static void take_record(struct rewrite *rewrite, const struct record *record)
{
	const struct segment *segment = rewrite->segment;

	/* simpleperf keeps some records in a feature section. */
	if (record->offset < segment->start || record->offset >= segment->end)
		return;
	if (record->offset >= segment->stop_offset) {
		salvage_trace(rewrite, record);
		return;
	}

	const GByteArray *fixed = sample_fixer_fix(rewrite->fixer, record);

	rewrite->unpacked_records += record->storage == RECORD_STORED_COMPRESSED;
	if (fixed)
		replace_record(rewrite, record, fixed->data, fixed->len, 0);
	else if (rewrite->unpacking ||
		 (record->type == RECORD_AUXTRACE && record->storage == RECORD_STORED_PLAIN))
		replace_record(rewrite, record, record_bytes(record), record_size(record),
			       record->payload.size);
}

static int take_records(struct rewrite *rewrite)
{
	struct record record;
	int status = begin_part(rewrite, 0);

	while (status == 0 && (status = stream_next(rewrite->stream, &record)) > 0) {
		status = advance_to_part(rewrite, record.part);
		if (status < 0)
			break;
		take_record(rewrite, &record);
		status = rewrite->writer->failure;
	}
	status = status ?: advance_to_part(rewrite, (uint32_t)rewrite->job->files.part_count);
	return status ?: finish_part(rewrite);
}

int records_rewrite(const struct repair_job *job, struct sample_fixer *fixer, struct writer *writer,
		    GArray *moved_traces, struct repair_log *log)
{
	AUTO(stream) stream = stream_new(writer->perfdata, STREAM_LATER_PASS);
	struct rewrite rewrite = {
		.job = job,
		.perfdata = writer->perfdata,
		.fixer = fixer,
		.stream = stream,
		.moved_traces = moved_traces,
		.unpacking = writer->perfdata->compressed_records,
		.writer = writer,
	};

	writer_copy(writer, &writer->perfdata->file, 0, writer->perfdata->data.offset);

	const int r = take_records(&rewrite);

	g_free(rewrite.part_writer);
	repair_log_count(log, "unpacked-records", rewrite.unpacked_records,
			 "compressed records (perf record -z) written plain");
	repair_log_count(log, "cut-trace", rewrite.salvaged_trace_bytes,
			 "bytes kept of a trace buffer that was cut");
	repair_log_count(log, "partial-record", rewrite.dropped_bytes,
			 "bytes dropped after the last whole record");
	return r;
}
