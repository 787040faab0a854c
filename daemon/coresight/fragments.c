#include "coresight/fragments.h"

#include "perfdata/quota.h"
#include "perfdata/unpack.h"

#define AUX_FORMAT_MASK 0xff00
#define AUX_FORMAT_RAW 0x0100

/* Buffers and runs are of a CPU's stream of bytes, or else of a thread's. */
#define THREAD_STREAM (UINT64_C(1) << 32)

struct buffer {
	uint64_t stream;
	struct fragment whole;
	bool claimed;
};

void fragments_init(struct fragments *fragments, struct processes *processes)
{
	*fragments = (struct fragments){
		.processes = processes,
		.buffers = g_array_new(false, false, sizeof(struct buffer)),
		.runs = g_array_new(false, false, sizeof(struct tracer_run)),
		.list = g_array_new(false, false, sizeof(struct fragment)),
	};
}

void fragments_done(struct fragments *fragments)
{
	g_array_unref(fragments->buffers);
	g_array_unref(fragments->runs);
	g_array_unref(fragments->list);
}

static void absorb_buffer(struct fragments *fragments, const struct record *record)
{
	struct cursor body = record->body;
	struct buffer buffer = { .whole = { .bytes = record->payload,
					    .record_offset = record->offset,
					    .period = { 0, TIME_FINAL },
					    .part = record->part } };

	cursor_skip(&body, 8);
	buffer.whole.stream_offset = cursor_u64(&body);
	cursor_skip(&body, 12);
	buffer.whole.tid = cursor_u32(&body);
	buffer.whole.cpu = cursor_u32(&body);
	if (buffer.whole.cpu != PV_UNKNOWN_ID)
		buffer.whole.tid = PV_UNKNOWN_ID;
	buffer.stream = buffer.whole.cpu != PV_UNKNOWN_ID ? buffer.whole.cpu
							  : THREAD_STREAM | buffer.whole.tid;
	if (body.overrun)
		record_too_short(fragments->processes->perfdata, record);
	else if (record->payload.size)
		g_array_append_val(fragments->buffers, buffer);
}

static void absorb_run(struct fragments *fragments, const struct record *record)
{
	const struct trailer trailer = record_trailer(fragments->processes->perfdata, record);
	struct cursor body = record->body;
	struct tracer_run run = { .time = trailer.time,
				  .record_offset = record->offset,
				  .part = record->part,
				  .cpu = trailer.cpu,
				  .tid = trailer.tid };

	body.left -= trailer.size;
	run.stream_offset = cursor_u64(&body);
	run.size = cursor_u64(&body);
	run.flags = cursor_u64(&body);
	if (body.overrun)
		record_too_short(fragments->processes->perfdata, record);
	else
		g_array_append_val(fragments->runs, run);
}

static int check_limit(const struct fragments *fragments)
{
	if (MAX(MAX(fragments->buffers->len, fragments->runs->len), fragments->list->len) <=
	    LIMIT_TRACE_RECORDS)
		return 0;
	return problems_fail(&fragments->processes->perfdata->problems, -E2BIG,
			     "its trace is in more than %u pieces, which is the limit",
			     LIMIT_TRACE_RECORDS);
}

int fragments_absorb(struct fragments *fragments, const struct record *record)
{
	if (record->type == RECORD_AUXTRACE)
		absorb_buffer(fragments, record);
	else if (record->type == PERF_RECORD_AUX)
		absorb_run(fragments, record);
	return check_limit(fragments);
}

static struct buffer *buffer_at(const struct fragments *fragments, size_t index)
{
	return &g_array_index(fragments->buffers, struct buffer, index);
}

/* simpleperf compresses each buffer by itself; perf leaves trace as it is. */
static int unpack_buffers(struct fragments *fragments)
{
	struct perfdata *perfdata = fragments->processes->perfdata;

	for (size_t i = 0; i < fragments->buffers->len; i++) {
		struct fragment *whole = &buffer_at(fragments, i)->whole;
		const struct extent packed = whole->bytes;
		const int r = unpack_zstd(&perfdata->scratch, &packed, &whole->bytes);

		if (r == -EBADMSG) {
			problems_damage(&perfdata->problems, PV_DAMAGE_COMPRESSION, whole->part,
					whole->record_offset,
					"compressed trace cannot be unpacked");
			whole->bytes.size = 0;
		} else if (r < 0) {
			return r;
		}
	}
	return 0;
}

static int compare_places(uint64_t stream, uint64_t offset, const struct buffer *buffer)
{
	if (stream != buffer->stream)
		return stream < buffer->stream ? -1 : 1;
	return (offset > buffer->whole.stream_offset) - (offset < buffer->whole.stream_offset);
}

static int compare_buffers(const void *left, const void *right)
{
	const struct buffer *buffer = left;

	return compare_places(buffer->stream, buffer->whole.stream_offset, right);
}

static int compare_fragments(const void *left, const void *right)
{
	const struct fragment *a = left;
	const struct fragment *b = right;

	if (a->cpu != b->cpu)
		return a->cpu < b->cpu ? -1 : 1;
	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->stream_offset > b->stream_offset) - (a->stream_offset < b->stream_offset);
}

/* The index of the first buffer that starts after the place. */
static size_t buffer_after(const struct fragments *fragments, uint64_t stream, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = fragments->buffers->len; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (compare_places(stream, offset, buffer_at(fragments, middle)) < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static uint64_t stream_of(const struct fragments *fragments, const struct tracer_run *run)
{
	const uint64_t first = buffer_at(fragments, 0)->stream;
	const uint64_t last = buffer_at(fragments, fragments->buffers->len - 1)->stream;

	/* Threads that a traced thread starts write into its buffer, under their own numbers. */
	if (first == last && (first & THREAD_STREAM || run->cpu == PV_UNKNOWN_ID))
		return first;
	return first & THREAD_STREAM ? THREAD_STREAM | run->tid : run->cpu;
}

/* Makes a fragment of what the buffer has of [start, end), and returns its size. */
static uint64_t claim(struct fragments *fragments, struct buffer *buffer, uint64_t start,
		      uint64_t end, const struct fragment *traits)
{
	struct fragment fragment = buffer->whole;
	const uint64_t skipped =
		start > fragment.stream_offset ? start - fragment.stream_offset : 0;

	if (skipped >= fragment.bytes.size || end <= fragment.stream_offset + skipped)
		return 0;

	fragment.stream_offset += skipped;
	fragment.bytes.start += skipped;
	fragment.bytes.size = MIN(fragment.bytes.size - skipped, end - fragment.stream_offset);
	fragment.period = traits->period;
	fragment.raw = traits->raw;
	g_array_append_val(fragments->list, fragment);
	buffer->claimed = true;
	return fragment.bytes.size;
}

/* Returns how many of the run's bytes the file has. */
static uint64_t claim_run(struct fragments *fragments, uint64_t stream,
			  const struct tracer_run *run, const struct fragment *traits)
{
	const uint64_t start = run->stream_offset;
	const uint64_t end = start + MIN(run->size, ~start);
	uint64_t found = 0;

	for (size_t i = MAX(buffer_after(fragments, stream, start), 1) - 1;
	     i < fragments->buffers->len; i++) {
		struct buffer *buffer = buffer_at(fragments, i);
		const bool has_next = i + 1 < fragments->buffers->len && buffer[1].stream == stream;

		if (compare_places(stream, end, buffer) <= 0)
			break;
		/* A buffer's padding can overlap the next one, which has the real bytes. */
		if (buffer->stream == stream)
			found += claim(fragments, buffer, start,
				       has_next ? MIN(end, buffer[1].whole.stream_offset) : end,
				       traits);
	}
	return found;
}

/* A snapshot has the end of a run, if later runs have not overwritten it. */
static void claim_snapshot(struct fragments *fragments, uint64_t stream,
			   const struct tracer_run *run, const struct fragment *traits)
{
	const uint64_t end = run->stream_offset;
	const size_t after = end ? buffer_after(fragments, stream, end - 1) : 0;
	struct buffer *buffer = after ? buffer_at(fragments, after - 1) : NULL;

	/* Of snapshots that overlap, an earlier one has more of the run's start. */
	for (unsigned steps = 0; steps < 64 && steps + 1 < after; steps++) {
		const struct buffer *earlier = buffer - 1;

		if (earlier->stream != stream ||
		    end - earlier->whole.stream_offset > earlier->whole.bytes.size)
			break;
		buffer--;
	}
	if (buffer && buffer->stream == stream &&
	    end - buffer->whole.stream_offset <= buffer->whole.bytes.size)
		claim(fragments, buffer, end - MIN(run->size, end), end, traits);
}

static void match_run(struct fragments *fragments, struct tracer_run *run, GHashTable *latest_runs)
{
	const uint64_t stream = stream_of(fragments, run);
	const struct tracer_run *before =
		g_hash_table_lookup(latest_runs, GSIZE_TO_POINTER(stream));
	struct fragment traits = { .period = { 0, TIME_FINAL },
				   .raw = (run->flags & AUX_FORMAT_MASK) == AUX_FORMAT_RAW };

	if (fragments->processes->timed && run->time && run->time < TIME_FINAL)
		traits.period =
			(struct time_span){ before ? MIN(before->time, run->time) : 0, run->time };
	g_hash_table_insert(latest_runs, GSIZE_TO_POINTER(stream), run);

	if (run->flags & PERF_AUX_FLAG_OVERWRITE)
		claim_snapshot(fragments, stream, run, &traits);
	else
		run->missing = claim_run(fragments, stream, run, &traits) < run->size;
}

int fragments_match(struct fragments *fragments)
{
	const struct perfdata *perfdata = fragments->processes->perfdata;
	g_autoptr(GHashTable) latest_runs = g_hash_table_new(NULL, NULL);
	int r = perfdata->android && perfdata->compressed_records ? unpack_buffers(fragments) : 0;
	bool raw = false;

	g_array_sort(fragments->buffers, compare_buffers);
	for (size_t i = 0; r == 0 && i < fragments->runs->len; i++) {
		struct tracer_run *run = &g_array_index(fragments->runs, struct tracer_run, i);

		raw |= (run->flags & AUX_FORMAT_MASK) == AUX_FORMAT_RAW;
		if (run->size && fragments->buffers->len)
			match_run(fragments, run, latest_runs);
		else
			run->missing = run->size && !(run->flags & PERF_AUX_FLAG_OVERWRITE);
		r = check_limit(fragments);
	}

	/* The record of a run can be lost, or cut off the end of the file. */
	for (size_t i = 0; r == 0 && i < fragments->buffers->len; i++) {
		struct buffer *buffer = buffer_at(fragments, i);

		fragments->trace_bytes += buffer->whole.bytes.size;
		buffer->whole.raw = raw;
		if (!buffer->claimed && buffer->whole.bytes.size)
			g_array_append_val(fragments->list, buffer->whole);
	}
	g_array_sort(fragments->list, compare_fragments);
	return r;
}
