#include "trace/aux_buffers.h"

#include "base/each.h"
#include "base/search.h"
#include "perfdata/quota.h"
#include "perfdata/unpack.h"

#define AUX_FORMAT_MASK 0xff00
#define AUX_FORMAT_RAW 0x0100

/* perf 5.10 added the fields of a narrow counter: two words, and two flags padded to a third. */
#define NARROW_COUNTER_BYTES 24

/* Buffers and runs are of a CPU's stream of bytes, or else of a thread's. */
#define THREAD_STREAM (UINT64_C(1) << 32)

void aux_buffers_init(struct aux_buffers *aux, struct processes *processes)
{
	*aux = (struct aux_buffers){
		.processes = processes,
		.buffers = g_array_new(false, false, sizeof(struct aux_buffer)),
		.runs = g_array_new(false, false, sizeof(struct aux_run)),
		.fragments = g_array_new(false, false, sizeof(struct fragment)),
	};
}

void aux_buffers_done(struct aux_buffers *aux)
{
	g_array_unref(aux->buffers);
	g_array_unref(aux->runs);
	g_array_unref(aux->fragments);
}

static void absorb_buffer(struct aux_buffers *aux, const struct record *record)
{
	struct cursor body = record->body;
	struct aux_buffer buffer = { .whole = { .bytes = record->payload,
						.record_offset = record->offset,
						.time_span = { 0, TIME_FINAL },
						.part = record->part } };

	cursor_skip(&body, 8);
	buffer.whole.stream_offset = cursor_u64(&body);
	buffer.reference = cursor_u64(&body);
	cursor_skip(&body, 4);
	buffer.whole.tid = cursor_u32(&body);
	buffer.whole.cpu = cursor_u32(&body);
	aux->system_wide |= buffer.whole.tid == PV_UNKNOWN_ID;
	if (buffer.whole.cpu != PV_UNKNOWN_ID)
		buffer.whole.tid = PV_UNKNOWN_ID;
	buffer.stream = buffer.whole.cpu != PV_UNKNOWN_ID ? buffer.whole.cpu
							  : THREAD_STREAM | buffer.whole.tid;
	if (body.overrun)
		record_too_short(aux->processes->perfdata, record);
	else if (record->payload.size)
		g_array_append_val(aux->buffers, buffer);
}

static void absorb_run(struct aux_buffers *aux, const struct record *record)
{
	const struct trailer trailer = record_trailer(aux->processes->perfdata, record);
	struct cursor body = record->body;
	struct aux_run run = { .time = trailer.time,
			       .record_offset = record->offset,
			       .part = record->part,
			       .cpu = trailer.cpu,
			       .pid = trailer.pid,
			       .tid = trailer.tid };

	body.left -= trailer.size;
	run.stream_offset = cursor_u64(&body);
	run.size = cursor_u64(&body);
	run.flags = cursor_u64(&body);
	if (body.overrun)
		record_too_short(aux->processes->perfdata, record);
	else
		g_array_append_val(aux->runs, run);
}

static void absorb_clock(struct aux_buffers *aux, const struct record *record)
{
	struct cursor body = record->body;
	struct trace_clock clock = { 0 };

	clock.shift = cursor_u64(&body);
	clock.mult = cursor_u64(&body);
	clock.zero = cursor_u64(&body);
	if (body.left >= NARROW_COUNTER_BYTES) {
		const bool narrow = body.at[17]; /* cap_user_time_short */

		clock.cycles = cursor_u64(&body);
		clock.mask = narrow ? cursor_u64(&body) : 0;
	}
	if (body.overrun)
		record_too_short(aux->processes->perfdata, record);
	else
		aux->clock = clock;
}

static int check_limit(const struct aux_buffers *aux)
{
	if (MAX(MAX(aux->buffers->len, aux->runs->len), aux->fragments->len) <= LIMIT_TRACE_RECORDS)
		return 0;
	return problems_fail(&aux->processes->perfdata->problems, -E2BIG,
			     "its trace is in more than %u fragments, which is the limit",
			     LIMIT_TRACE_RECORDS);
}

int aux_buffers_absorb(struct aux_buffers *aux, const struct record *record)
{
	if (record->type == RECORD_AUXTRACE)
		absorb_buffer(aux, record);
	else if (record->type == PERF_RECORD_AUX)
		absorb_run(aux, record);
	else if (record->type == RECORD_TIME_CONV)
		absorb_clock(aux, record);
	return check_limit(aux);
}

static struct aux_buffer *buffer_at(const struct aux_buffers *aux, size_t index)
{
	return &g_array_index(aux->buffers, struct aux_buffer, index);
}

/* simpleperf compresses each buffer by itself; perf leaves trace as it is. */
static int unpack_buffers(struct aux_buffers *aux)
{
	struct perfdata *perfdata = aux->processes->perfdata;

	FOR_EACH_IN_ARRAY (struct aux_buffer, buffer, aux->buffers) {
		struct fragment *whole = &buffer->whole;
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

static int compare_positions(uint64_t stream, uint64_t offset, const struct aux_buffer *buffer)
{
	return COMPARE(stream, buffer->stream) ?: COMPARE(offset, buffer->whole.stream_offset);
}

static int compare_buffers(const void *left, const void *right)
{
	const struct aux_buffer *buffer = left;

	return compare_positions(buffer->stream, buffer->whole.stream_offset, right);
}

static int compare_fragments(const void *left, const void *right)
{
	const struct fragment *a = left;
	const struct fragment *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->stream_offset, b->stream_offset);
}

/* The index of the first buffer that starts after this position. */
static size_t buffer_after(const struct aux_buffers *aux, uint64_t stream, uint64_t offset)
{
	return PARTITION_POINT(i, aux->buffers->len,
			       compare_positions(stream, offset, buffer_at(aux, i)) >= 0);
}

uint64_t aux_buffers_stream_of(const struct aux_buffers *aux, const struct aux_run *run)
{
	const uint64_t first = buffer_at(aux, 0)->stream;
	const uint64_t last = buffer_at(aux, aux->buffers->len - 1)->stream;

	/* Threads that a traced thread starts write into its buffer, under their own numbers. */
	if (first == last && (first & THREAD_STREAM || run->cpu == PV_UNKNOWN_ID))
		return first;
	return first & THREAD_STREAM ? THREAD_STREAM | run->tid : run->cpu;
}

/* Makes a fragment of what the buffer has of [start, end), and returns its size. */
static uint64_t claim(struct aux_buffers *aux, struct aux_buffer *buffer, uint64_t start,
		      uint64_t end, const struct fragment *of_run)
{
	struct fragment fragment = buffer->whole;
	const uint64_t skipped =
		start > fragment.stream_offset ? start - fragment.stream_offset : 0;

	if (skipped >= fragment.bytes.size || end <= fragment.stream_offset + skipped)
		return 0;

	fragment_drop_front(&fragment, skipped);
	fragment.bytes.size = MIN(fragment.bytes.size, end - fragment.stream_offset);
	fragment.time_span = of_run->time_span;
	fragment.raw = of_run->raw;
	fragment.aux_flags = of_run->aux_flags;
	g_array_append_val(aux->fragments, fragment);
	buffer->claimed = true;
	return fragment.bytes.size;
}

/* Returns how many of the run's bytes the file has. */
static uint64_t claim_run(struct aux_buffers *aux, uint64_t stream, const struct aux_run *run,
			  const struct fragment *of_run)
{
	const uint64_t start = run->stream_offset;
	const uint64_t end = start + MIN(run->size, ~start);
	uint64_t found = 0;

	for (size_t i = MAX(buffer_after(aux, stream, start), 1) - 1; i < aux->buffers->len; i++) {
		struct aux_buffer *buffer = buffer_at(aux, i);
		const bool has_next = i + 1 < aux->buffers->len && buffer[1].stream == stream;

		if (compare_positions(stream, end, buffer) <= 0)
			break;
		/* A buffer's padding can overlap the next one, which has the real bytes. */
		if (buffer->stream == stream)
			found += claim(aux, buffer, start,
				       has_next ? MIN(end, buffer[1].whole.stream_offset) : end,
				       of_run);
	}
	return found;
}

/* A snapshot has the end of a run, if later runs have not overwritten it. */
static void claim_snapshot(struct aux_buffers *aux, uint64_t stream, const struct aux_run *run,
			   const struct fragment *of_run)
{
	const uint64_t end = run->stream_offset;
	const size_t after = end ? buffer_after(aux, stream, end - 1) : 0;
	struct aux_buffer *buffer = after ? buffer_at(aux, after - 1) : NULL;

	/* Of snapshots that overlap, an earlier one has more of the run's start. */
	for (unsigned steps = 0; steps < 64 && steps + 1 < after; steps++) {
		const struct aux_buffer *earlier = buffer - 1;

		if (earlier->stream != stream ||
		    end - earlier->whole.stream_offset > earlier->whole.bytes.size)
			break;
		buffer--;
	}
	if (buffer && buffer->stream == stream &&
	    end - buffer->whole.stream_offset <= buffer->whole.bytes.size)
		claim(aux, buffer, end - MIN(run->size, end), end, of_run);
}

static void match_run(struct aux_buffers *aux, struct aux_run *run, GHashTable *latest_runs)
{
	const uint64_t stream = aux_buffers_stream_of(aux, run);
	const struct aux_run *before = g_hash_table_lookup(latest_runs, GSIZE_TO_POINTER(stream));
	struct fragment of_run = { .time_span = { 0, TIME_FINAL },
				   .aux_flags = run->flags,
				   .raw = (run->flags & AUX_FORMAT_MASK) == AUX_FORMAT_RAW };

	if (aux->processes->timed && run->time && run->time < TIME_FINAL)
		of_run.time_span =
			(struct time_span){ before ? MIN(before->time, run->time) : 0, run->time };
	g_hash_table_insert(latest_runs, GSIZE_TO_POINTER(stream), run);

	if (run->flags & PERF_AUX_FLAG_OVERWRITE)
		claim_snapshot(aux, stream, run, &of_run);
	else
		run->missing = claim_run(aux, stream, run, &of_run) < run->size;
}

/*
 * A tracer that follows a task also follows its children, and the kernel may switch between those
 * without ending the run. So the runs name the process only if it has no children,
 * and is not itself a child that was forked during the recording.
 */
static uint32_t find_sole_pid(const struct aux_buffers *aux)
{
	uint32_t pid = PV_UNKNOWN_ID;

	for (size_t i = 0; !aux->system_wide && i < aux->runs->len; i++) {
		const struct aux_run *run = &g_array_index(aux->runs, struct aux_run, i);

		if (pid != PV_UNKNOWN_ID && run->pid != PV_UNKNOWN_ID && run->pid != pid)
			return PV_UNKNOWN_ID;
		pid = pid == PV_UNKNOWN_ID ? run->pid : pid;
	}
	FOR_EACH_IN_ARRAY (const struct space_change, change, aux->processes->changes)
		if (change->kind == CHANGE_FORK &&
		    (change->parent_pid == pid || change->mapping.pid == pid))
			return PV_UNKNOWN_ID;
	return pid;
}

int aux_buffers_match(struct aux_buffers *aux)
{
	const uint32_t sole_pid = find_sole_pid(aux);
	const struct perfdata *perfdata = aux->processes->perfdata;
	g_autoptr(GHashTable) latest_runs = g_hash_table_new(NULL, NULL);
	int r = perfdata->android && perfdata->compressed_records ? unpack_buffers(aux) : 0;
	bool raw = false;

	g_array_sort(aux->buffers, compare_buffers);
	for (size_t i = 0; i < aux->buffers->len; i++)
		buffer_at(aux, i)->whole.sole_pid = sole_pid;
	for (size_t i = 0; r == 0 && i < aux->runs->len; i++) {
		struct aux_run *run = &g_array_index(aux->runs, struct aux_run, i);

		raw |= (run->flags & AUX_FORMAT_MASK) == AUX_FORMAT_RAW;
		if (run->size && aux->buffers->len)
			match_run(aux, run, latest_runs);
		else
			run->missing = run->size && !(run->flags & PERF_AUX_FLAG_OVERWRITE);
		r = check_limit(aux);
	}

	/* The record of a run can be lost, or cut off the end of the file. */
	for (size_t i = 0; r == 0 && i < aux->buffers->len; i++) {
		struct aux_buffer *buffer = buffer_at(aux, i);

		aux->trace_bytes += buffer->whole.bytes.size;
		buffer->whole.raw = raw;
		if (!buffer->claimed && buffer->whole.bytes.size)
			g_array_append_val(aux->fragments, buffer->whole);
	}
	g_array_sort(aux->fragments, compare_fragments);
	return r;
}
