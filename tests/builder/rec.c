/* The container: header, record framing, compression and the feature table. */
#include <sys/mman.h>

#include "builder/rec_layout.h"

#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define USUAL_COMPRESSION_CHUNK 32768
#define PIPE_FEATURE_END 32

struct rec *rec_open(const struct rec_options *options)
{
	struct rec *rec = g_new0(struct rec, 1);

	rec->pid = REC_PID;
	rec->time = REC_START_TIME;
	rec->options = *options;
	rec->options.attr_size = options->attr_size ?: 128;
	rec->body = blob_new(options->big_endian);
	rec->uncompressed = blob_new(options->big_endian);
	if (options->compression)
		rec->compressor = ZSTD_createCCtx();
	if (options->path)
		rec->file = fopen(options->path, "we");
	else
		rec->file = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
	if (!rec->file)
		g_error("cannot create %s: %s", options->path ?: "a recording", g_strerror(errno));
	return rec;
}

void rec_free(struct rec *rec)
{
	if (!rec)
		return;
	fclose(rec->file);
	for (size_t i = 0; i < REC_FEATURE_LIMIT; i++)
		blob_free(rec->features[i]);
	blob_free(rec->body);
	blob_free(rec->uncompressed);
	ZSTD_freeCCtx(rec->compressor);
	g_free(rec);
}

static void write_bytes(struct rec *rec, const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, rec->file) != size)
		g_error("cannot write the recording: %s", g_strerror(errno));
	rec->size += size;
}

static void start_record(struct blob *record)
{
	record->size = 0;
	blob_u64(record, 0);
}

static void seal_record(struct blob *record, uint32_t type, uint16_t misc)
{
	g_assert(record->size <= UINT16_MAX);
	blob_set(record, 0, type, 4);
	blob_set(record, 4, misc, 2);
	blob_set(record, 6, record->size, 2);
}

static void write_user_record(struct rec *rec, struct blob *record, enum rec_user_type type)
{
	seal_record(record, type, 0);
	write_bytes(rec, record->data, record->size);
}

static void put_magic(const struct rec *rec, struct blob *out)
{
	if (rec->options.old_magic)
		blob_bytes(out, "PERFFILE", 8);
	else
		blob_u64(out, UINT64_C(0x32454c4946524550));
}

static void write_pipe_attr(struct rec *rec, size_t index)
{
	AUTO(blob) record = blob_new(rec->options.big_endian);

	start_record(record);
	rec_put_attr(rec, &rec->events[index], record);
	blob_u64(record, REC_FIRST_ID + index);
	write_user_record(rec, record, REC_HEADER_ATTR);
}

static void write_pipe_feature(struct rec *rec, unsigned number, const struct blob *body)
{
	AUTO(blob) record = blob_new(rec->options.big_endian);

	start_record(record);
	blob_u64(record, number);
	if (body)
		blob_bytes(record, body->data, body->size);
	write_user_record(rec, record, REC_HEADER_FEATURE);
}

static void start_pipe(struct rec *rec)
{
	AUTO(blob) header = blob_new(rec->options.big_endian);

	put_magic(rec, header);
	blob_u64(header, PIPE_HEADER_SIZE);
	write_bytes(rec, header->data, header->size);
	for (size_t i = 0; i < rec->event_count; i++)
		write_pipe_attr(rec, i);
	for (unsigned i = 0; i < REC_FEATURE_LIMIT; i++)
		if (rec->features[i])
			write_pipe_feature(rec, i, rec->features[i]);
	write_pipe_feature(rec, PIPE_FEATURE_END, NULL);
}

static uint64_t ids_size(const struct rec *rec)
{
	return 8 * rec->event_count;
}

static uint64_t attr_entry_size(const struct rec *rec)
{
	return rec->options.attr_size + 16;
}

static void write_ids_and_attrs(struct rec *rec)
{
	AUTO(blob) out = blob_new(rec->options.big_endian);

	for (size_t i = 0; i < rec->event_count; i++)
		blob_u64(out, REC_FIRST_ID + i);
	for (size_t i = 0; i < rec->event_count; i++) {
		rec_put_attr(rec, &rec->events[i], out);
		blob_u64(out, rec->size + 8 * i);
		blob_u64(out, 8);
	}
	write_bytes(rec, out->data, out->size);
}

static struct blob *file_header(const struct rec *rec, uint64_t ids_offset, uint64_t data_size)
{
	const unsigned word_bits = rec->options.narrow_words ? 32 : 64;
	struct blob *header = blob_new(rec->options.big_endian);

	put_magic(rec, header);
	blob_u64(header, FILE_HEADER_SIZE);
	blob_u64(header, attr_entry_size(rec));
	blob_u64(header, ids_offset + ids_size(rec));
	blob_u64(header, rec->event_count * attr_entry_size(rec));
	blob_u64(header, rec->data_offset);
	blob_u64(header, data_size);
	blob_fill(header, 0, 16);
	for (unsigned first = 0; first < REC_FEATURE_LIMIT; first += word_bits) {
		uint64_t word = 0;

		for (unsigned bit = 0; bit < word_bits; bit++)
			word |= (uint64_t)(rec->features[first + bit] != NULL) << bit;
		blob_uint(header, word, word_bits / 8);
	}
	return header;
}

static void start_file(struct rec *rec)
{
	rec->data_offset = FILE_HEADER_SIZE;
	if (!rec->options.attrs_last)
		rec->data_offset += ids_size(rec) + rec->event_count * attr_entry_size(rec);

	AUTO(blob) header = file_header(rec, FILE_HEADER_SIZE, 0);

	write_bytes(rec, header->data, header->size);
	if (!rec->options.attrs_last)
		write_ids_and_attrs(rec);
}

static void start(struct rec *rec)
{
	g_assert(!rec->finished);
	if (rec->started)
		return;
	if (rec->event_count == 0)
		rec_event(rec, .name = "cycles");
	rec->started = true;
	rec_add_standard_features(rec);
	if (rec->options.pipe)
		start_pipe(rec);
	else if (!rec->options.bare)
		start_file(rec);
}

size_t rec_add_event(struct rec *rec, const struct rec_event *event)
{
	g_assert(rec->event_count < REC_MAX_EVENTS && (!rec->started || rec->options.pipe));

	struct rec_event *added = &rec->events[rec->event_count];

	*added = *event;
	added->name = event->name ?: "cycles";
	added->period = event->period ?: 100003;
	if (event->with & PERF_SAMPLE_BRANCH_STACK && !event->branch_filter)
		added->branch_filter = PERF_SAMPLE_BRANCH_ANY;
	rec->event = rec->event_count++;
	if (rec->started)
		write_pipe_attr(rec, rec->event);
	return rec->event;
}

/* As in perf, all records of a file share one zstd frame, which is flushed but never ended. */
static void write_compressed(struct rec *rec, size_t size)
{
	AUTO(blob) record = blob_new(rec->options.big_endian);
	g_autofree void *packed = g_malloc(UINT16_MAX);
	ZSTD_outBuffer out = { packed, UINT16_MAX, 0 };
	ZSTD_inBuffer in = { rec->uncompressed->data, size, 0 };

	if (ZSTD_compressStream2(rec->compressor, &out, &in, ZSTD_e_flush) != 0)
		g_error("%zu bytes do not fit in one compressed record", size);
	blob_drop_front(rec->uncompressed, size);

	start_record(record);
	if (rec->options.compression == REC_COMPRESSED2)
		blob_u64(record, out.pos);
	blob_bytes(record, packed, out.pos);
	if (rec->options.compression == REC_COMPRESSED2)
		blob_align(record, 8);
	write_user_record(rec, record, rec->options.compression);
}

static void compress(struct rec *rec, const struct blob *record)
{
	const size_t chunk = rec->options.compression_chunk ?: USUAL_COMPRESSION_CHUNK;

	blob_bytes(rec->uncompressed, record->data, record->size);
	while (rec->uncompressed->size >= chunk)
		write_compressed(rec, chunk);
}

static void flush_compressed(struct rec *rec)
{
	if (rec->uncompressed->size > 0)
		write_compressed(rec, rec->uncompressed->size);
}

struct blob *rec_begin(struct rec *rec)
{
	start(rec);
	start_record(rec->body);
	return rec->body;
}

static void put_trailer(const struct rec *rec, struct blob *out)
{
	const uint64_t fields = rec_sample_type(&rec->events[rec->event]);
	const uint64_t id = REC_FIRST_ID + rec->event;

	if (rec->events[rec->event].no_sample_id_all)
		return;
	if (fields & PERF_SAMPLE_TID) {
		blob_u32(out, rec->pid);
		blob_u32(out, rec_tid(rec));
	}
	if (fields & PERF_SAMPLE_TIME)
		blob_u64(out, rec->time);
	if (fields & PERF_SAMPLE_ID)
		blob_u64(out, id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		blob_u64(out, id);
	if (fields & PERF_SAMPLE_CPU) {
		blob_u32(out, rec->cpu);
		blob_u32(out, 0);
	}
	if (fields & PERF_SAMPLE_IDENTIFIER)
		blob_u64(out, id);
}

uint64_t rec_end(struct rec *rec, uint32_t type, uint16_t misc)
{
	const bool from_kernel = type < REC_HEADER_ATTR;
	const uint64_t offset = rec->size;

	if (from_kernel && type != PERF_RECORD_SAMPLE)
		put_trailer(rec, rec->body);
	if (from_kernel && rec->time)
		rec->time += REC_TICK;
	seal_record(rec->body, type, misc);
	if (from_kernel && rec->compressor)
		compress(rec, rec->body);
	else
		write_bytes(rec, rec->body->data, rec->body->size);
	return offset;
}

uint64_t rec_raw(struct rec *rec, const void *bytes, size_t size)
{
	start(rec);
	write_bytes(rec, bytes, size);
	return rec->size - size;
}

uint64_t rec_round(struct rec *rec)
{
	rec_begin(rec);
	if (!rec->options.compression_chunk)
		flush_compressed(rec);
	return rec_end(rec, REC_FINISHED_ROUND, 0);
}

static void write_features(struct rec *rec)
{
	AUTO(blob) table = blob_new(rec->options.big_endian);
	AUTO(blob) bodies = blob_new(rec->options.big_endian);
	uint64_t bodies_offset = rec->size;

	for (size_t i = 0; i < REC_FEATURE_LIMIT; i++)
		bodies_offset += rec->features[i] ? 16 : 0;
	for (size_t i = 0; i < REC_FEATURE_LIMIT; i++) {
		if (!rec->features[i])
			continue;
		blob_u64(table, bodies_offset + bodies->size);
		blob_u64(table, rec->features[i]->size);
		blob_bytes(bodies, rec->features[i]->data, rec->features[i]->size);
	}
	write_bytes(rec, table->data, table->size);
	write_bytes(rec, bodies->data, bodies->size);
}

static void flush_file(struct rec *rec)
{
	if (fflush(rec->file) != 0)
		g_error("cannot write the recording: %s", g_strerror(errno));
}

static void write_at(struct rec *rec, uint64_t offset, const struct blob *bytes)
{
	flush_file(rec);
	if (pwrite(fileno(rec->file), bytes->data, bytes->size, (off_t)offset) < 0)
		g_error("cannot rewrite the recording: %s", g_strerror(errno));
}

static void finish_file(struct rec *rec)
{
	const uint64_t data_size = rec->size - rec->data_offset;
	uint64_t ids_offset = FILE_HEADER_SIZE;

	write_features(rec);
	if (rec->options.attrs_last) {
		ids_offset = rec->size;
		write_ids_and_attrs(rec);
	}

	AUTO(blob) header = file_header(rec, ids_offset, data_size);

	write_at(rec, 0, header);
}

int rec_finish(struct rec *rec)
{
	if (!rec->finished) {
		start(rec);
		flush_compressed(rec);
		if (!rec->options.pipe && !rec->options.bare && !rec->options.killed)
			finish_file(rec);
		flush_file(rec);
		rec->finished = true;
	}
	return fileno(rec->file);
}

void rec_cut(struct rec *rec, uint64_t size)
{
	if (ftruncate(rec_finish(rec), (off_t)size) < 0)
		g_error("cannot cut the recording: %s", g_strerror(errno));
	rec->size = size;
}

void rec_overwrite(struct rec *rec, uint64_t offset, uint64_t value, size_t size_bytes)
{
	AUTO(blob) bytes = blob_new(rec->options.big_endian);

	rec_finish(rec);
	blob_uint(bytes, value, size_bytes);
	write_at(rec, offset, bytes);
}

struct blob *rec_contents(struct rec *rec)
{
	const int fd = rec_finish(rec);
	struct blob *contents = blob_new(rec->options.big_endian);

	blob_fill(contents, 0, rec->size);
	if (pread(fd, contents->data, contents->size, 0) != (ssize_t)contents->size)
		g_error("cannot read the recording back: %s", g_strerror(errno));
	return contents;
}
