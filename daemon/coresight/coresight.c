/* CoreSight's entry in the table of formats. It passes each fragment to the right decoders. */
#include "coresight/deformatter.h"
#include "coresight/etm4_reader.h"
#include "coresight/full_decoder.h"
#include "flow/batches.h"
#include "trace/format.h"

/* The two reserved IDs that have a use. */
#define FLUSH_ID 0x7b
#define TRIGGER_ID 0x7d
/* A sink that stops fills its last burst with zeros. */
#define MOST_PADDING_BYTES 1024

struct coresight_trace {
	const struct units *units;
	const struct aux_buffers *aux;
};

/* Follows the fragments of one batch. */
struct follower {
	const struct units *units;
	struct flow_verifier *verifier;
	struct etm4_reader **readers; /* by unit; each made when its trace is first met */
	struct deformatter deformatter;
	uint64_t done_bytes;
	uint64_t all_bytes;

	/* For the current fragment. */
	bool considered[TRACE_IDS];
	uint64_t id_bytes[TRACE_IDS];
	struct etm4_reader *by_id[TRACE_IDS]; /* NULL unless the walk can follow it */
	uint8_t chunk[DEFORMATTER_CHUNK_BYTES];
};

static bool suits_reader(const struct follower *follower, const struct trace_unit *unit)
{
	const struct trace_probe *probe = follower->verifier->observer->probe;

	return unit_is_etm4(unit) && !unit->speculates && !(probe && probe->full_decoder_only);
}

static struct etm4_reader *reader_of(struct follower *follower, const struct trace_unit *unit)
{
	struct etm4_reader **slot = &follower->readers[unit - &g_array_index(follower->units->list,
									     struct trace_unit, 0)];

	if (!*slot)
		*slot = etm4_reader_new(follower->verifier, unit);
	return *slot;
}

static void consider_id(struct follower *follower, const struct fragment *fragment, uint8_t id)
{
	const struct trace_unit *unit =
		trace_id_is_valid(id) ? units_owner(follower->units, fragment, id) : NULL;

	follower->considered[id] = true;
	if (!unit || !suits_reader(follower, unit))
		return;

	follower->by_id[id] = reader_of(follower, unit);
	follower->by_id[id]->source.flow.index_map = &follower->deformatter.streams[id]->map;
	etm4_reader_begin(follower->by_id[id], fragment);
}

static void feed_readers(struct follower *follower, const struct fragment *fragment)
{
	for (uint8_t id = 0; id < TRACE_IDS; id++) {
		struct id_stream *stream = follower->deformatter.streams[id];
		size_t used;

		if (!follower->deformatter.seen[id])
			continue;
		if (!follower->considered[id])
			consider_id(follower, fragment, id);
		used = follower->by_id[id]
			       ? etm4_reader_feed(follower->by_id[id], stream->bytes, stream->size)
			       : stream->size;
		follower->id_bytes[id] += used;
		id_stream_drop(stream, used);
	}
}

static void pass_barrier(struct follower *follower, const struct fragment *fragment)
{
	deformatter_reset(&follower->deformatter);
	for (size_t id = 0; id < TRACE_IDS; id++)
		if (follower->by_id[id] && follower->by_id[id]->state != ETM4_READER_GAVE_UP)
			etm4_reader_begin(follower->by_id[id], fragment);
}

static void walk_chunk(struct follower *follower, const struct fragment *fragment, uint32_t index,
		       size_t size)
{
	if (fragment->raw) {
		deformatter_take_raw(&follower->deformatter, index, follower->chunk, size);
		feed_readers(follower, fragment);
		return;
	}
	for (size_t at = 0; at < size; at += FRAME_BYTES) {
		at += deformatter_take_frames(&follower->deformatter, index + (uint32_t)at,
					      follower->chunk + at, size - at);
		feed_readers(follower, fragment);
		if (at < size)
			pass_barrier(follower, fragment);
	}
}

static int walk_fragment(struct follower *follower, const struct fragment *fragment)
{
	const struct trace_observer *observer = follower->verifier->observer;

	deformatter_reset(&follower->deformatter);
	memset(follower->deformatter.seen, 0, sizeof(follower->deformatter.seen));
	memset(follower->considered, 0, sizeof(follower->considered));
	memset(follower->id_bytes, 0, sizeof(follower->id_bytes));
	memset((void *)follower->by_id, 0, sizeof(follower->by_id));
	for (uint64_t offset = 0; offset < fragment->bytes.size && !follower->verifier->gave_up;
	     offset += sizeof(follower->chunk)) {
		const int size = deformatter_read_chunk(fragment, offset, follower->chunk);

		if (size < 0)
			return size;

		walk_chunk(follower, fragment, (uint32_t)offset, (size_t)size);
		follower->done_bytes += (size_t)size;
		if (!follower->verifier->scout)
			observer->progress(observer->context, (double)follower->done_bytes /
								      (double)follower->all_bytes);
	}
	return 0;
}

static int decode_fully(struct etm_source *source, const struct fragment *fragment,
			uint32_t from_index, uint64_t source_bytes)
{
	/* OpenCSD keeps state that all its decoders share. */
	if (source->flow.verifier->scout) {
		source->flow.verifier->gave_up = true;
		return 0;
	}

	source->flow.fragment = fragment;
	return full_decode(source, from_index, source_bytes);
}

static void report_unowned(const struct follower *follower, const struct fragment *fragment,
			   uint8_t id)
{
	const struct trace_observer *observer = follower->verifier->observer;
	const struct pv_trace_event event = { .kind = PV_TRACE_UNOWNED,
					      .where = { .known = PV_AT_OFFSET | PV_AT_TRACE,
							 .trace_id = id,
							 .part = fragment->part,
							 .offset = fragment->record_offset,
							 .idx = fragment->stream_offset } };

	if (!fragment->raw)
		observer->event(observer->context, &event);
}

/*
 * Garbage in frames changes the ID every few bytes, so most of it never reaches a decoder. Trace of
 * sources that the recording does not describe is told from it by the IDs that no source can have.
 */
static void count_damaged_frames(struct follower *follower, const struct fragment *fragment)
{
	uint64_t bytes = follower->deformatter.zero_frames * FRAME_BYTES;
	uint64_t unowned_bytes = 0;
	bool garbage = false;

	if (bytes <= MOST_PADDING_BYTES)
		bytes = 0;
	for (uint8_t id = 1; id < TRACE_IDS; id++) {
		if (!follower->deformatter.seen[id] || id == FLUSH_ID || id == TRIGGER_ID)
			continue;
		garbage |= !trace_id_is_valid(id);
		if (!trace_id_is_valid(id) || !units_owner(follower->units, fragment, id))
			unowned_bytes += follower->id_bytes[id];
	}
	/* Of 16 random bytes, 4 are taken for IDs and one for flags. */
	bytes += garbage ? unowned_bytes * FRAME_BYTES / 11 : 0;
	follower->verifier->totals->damaged_bytes += bytes;
	follower->verifier->saw_damage |= bytes || unowned_bytes;
	follower->deformatter.zero_frames = 0;
}

static int follow_fragment(struct follower *follower, const struct fragment *fragment)
{
	int r = walk_fragment(follower, fragment);

	count_damaged_frames(follower, fragment);
	for (uint8_t id = 1; id < FIRST_RESERVED_TRACE_ID; id++) {
		struct etm4_reader *reader = follower->by_id[id];
		const struct trace_unit *unit;

		if (reader) {
			etm4_reader_end(reader);
			reader->source.flow.index_map = NULL;
		}
		if (r < 0 || !follower->considered[id] ||
		    (reader && reader->state != ETM4_READER_GAVE_UP))
			continue;

		unit = units_owner(follower->units, fragment, id);
		if (unit)
			r = decode_fully(&reader_of(follower, unit)->source, fragment,
					 reader ? reader->gave_up_index : 0,
					 follower->id_bytes[id]);
		else
			report_unowned(follower, fragment, id);
	}
	return r;
}

static int follow_batch(void *context, struct flow_verifier *verifier,
			const struct flow_batch *batch)
{
	const struct coresight_trace *trace = context;
	const size_t unit_count = trace->units->list->len;
	g_autofree struct etm4_reader **readers = g_new0(struct etm4_reader *, unit_count);
	g_autofree struct follower *follower = g_new0(struct follower, 1);
	int r = 0;

	follower->units = trace->units;
	follower->verifier = verifier;
	follower->readers = readers;
	follower->all_bytes = batch->bytes;
	for (size_t i = 0; r == 0 && i < batch->count; i++)
		r = follow_fragment(follower, fragment_at(trace->aux, batch->first + i));

	for (size_t i = 0; i < unit_count; i++)
		etm4_reader_free(readers[i]);
	deformatter_done(&follower->deformatter);
	return r;
}

/* No state carries from one fragment to the next, so a batch can start at any. */
static int decode(void *state, const struct aux_buffers *aux, const struct trace_observer *observer,
		  struct trace_totals *ret_totals)
{
	struct coresight_trace trace = { state, aux };
	g_autoptr(GArray) batches = g_array_new(false, false, sizeof(struct flow_batch));
	struct flow_batch batch = { 0 };

	for (size_t i = 0; trace.units->list->len && i < aux->fragments->len; i++) {
		batch.count++;
		batch.bytes += fragment_at(aux, i)->bytes.size;
		batch.ends_sources = i + 1 == aux->fragments->len;
		if (batch.ends_sources || batch.bytes >= flow_batch_bytes(observer)) {
			g_array_append_val(batches, batch);
			batch = (struct flow_batch){ .first = i + 1 };
		}
	}
	return flow_job_run(
		&(struct flow_job){ aux->processes, observer, batches, follow_batch, &trace },
		ret_totals);
}

const struct trace_decoder coresight_decoder = {
	.open = units_new,
	.close = units_free,
	.absorb = units_absorb,
	.validate = units_validate,
	.decode = decode,
};
