/* CoreSight's entry in the table of formats. It passes each fragment to the right decoders. */
#include "coresight/etm4_reader.h"
#include "coresight/full_decoder.h"
#include "trace/format.h"

#define CHUNK_BYTES ((size_t)128 * 1024)

/* Packet parsers for the tracers of one fragment, which stay while the next ones have the same. */
struct parsers {
	struct decode_tree tree;
	uint32_t cpu;
	bool considered[TRACE_IDS];
	struct etm4_reader *by_id[TRACE_IDS];
	uint8_t ids[TRACE_IDS]; /* those of `by_id` that are set */
	size_t id_count;
};

struct follower {
	const struct units *units;
	struct flow_verifier verifier;
	struct etm4_reader **readers; /* by unit; each made when its trace is first met */
	struct parsers *parsers;
	uint8_t *chunk;
	uint64_t done_bytes;
	uint64_t all_bytes;
};

static bool suits_reader(const struct follower *follower, const struct trace_unit *unit)
{
	const struct trace_probe *probe = follower->verifier.observer->probe;

	return unit_is_etm4(unit) && !unit->speculates && !(probe && probe->full_decoder_only);
}

static struct etm4_reader *reader_of(struct follower *follower, const struct trace_unit *unit)
{
	struct etm4_reader **slot =
		&follower->readers[unit -
				   (const struct trace_unit *)(void *)follower->units->list->data];

	if (!*slot)
		*slot = etm4_reader_new(&follower->verifier, unit);
	return *slot;
}

static void parsers_free(struct parsers *parsers)
{
	if (parsers)
		decode_tree_done(&parsers->tree);
	g_free(parsers);
}

static void begin_fragment(struct follower *follower, const struct fragment *fragment)
{
	struct parsers *parsers = follower->parsers;

	if (!parsers || parsers->cpu != fragment->cpu || parsers->tree.raw != fragment->raw) {
		parsers_free(parsers);
		parsers = follower->parsers = g_new0(struct parsers, 1);
		parsers->cpu = fragment->cpu;
		decode_tree_init(&parsers->tree, fragment->raw);
	}
	for (size_t i = 0; i < parsers->id_count; i++)
		etm4_reader_begin(parsers->by_id[parsers->ids[i]], fragment);
}

static void add_parser(struct follower *follower, const struct fragment *fragment, uint8_t id)
{
	const struct trace_unit *unit = units_owner(follower->units, fragment, id);
	struct parsers *parsers = follower->parsers;
	struct etm4_reader *reader;
	uint8_t channel;

	parsers->considered[id] = true;
	if (!unit || !suits_reader(follower, unit) ||
	    !decode_tree_add(&parsers->tree, unit, OCSD_CREATE_FLG_PACKET_PROC, &channel))
		return;

	reader = reader_of(follower, unit);
	etm4_reader_begin(reader, fragment);
	if (ocsd_dt_attach_packet_callback(parsers->tree.handle, channel, OCSD_C_API_CB_PKT_SINK,
					   (void *)etm4_reader_take, reader) != OCSD_OK)
		g_error("OpenCSD does not hand over packets");
	parsers->by_id[id] = reader;
	parsers->ids[parsers->id_count++] = id;
}

static int read_chunk(const struct follower *follower, const struct fragment *fragment,
		      uint64_t offset, size_t *ret_size)
{
	int r;

	*ret_size = MIN(fragment->bytes.size - offset, CHUNK_BYTES);
	r = extent_read(&fragment->bytes, offset, *ret_size, follower->chunk);
	if (!fragment->raw)
		*ret_size -= *ret_size % FRAME_BYTES;
	return r < 0 ? perfdata_read_failed(follower->units->perfdata, r) : 0;
}

/* Raw trace counts as that of ID 1. */
static int verify_fragment(struct follower *follower, const struct fragment *fragment,
			   bool ret_ids[TRACE_IDS])
{
	const struct trace_observer *observer = follower->verifier.observer;

	begin_fragment(follower, fragment);
	ret_ids[1] = fragment->raw;
	for (uint64_t offset = 0; offset < fragment->bytes.size; offset += CHUNK_BYTES) {
		size_t size;
		const int r = read_chunk(follower, fragment, offset, &size);

		if (r < 0)
			return r;
		if (!fragment->raw)
			frames_find_ids(follower->chunk, size, ret_ids);
		for (uint8_t id = 1; id < FIRST_RESERVED_TRACE_ID; id++)
			if (ret_ids[id] && !follower->parsers->considered[id])
				add_parser(follower, fragment, id);
		if (follower->parsers->id_count) {
			/* Chunks before the first known ID were not fed, but they count. */
			follower->parsers->tree.index = (uint32_t)offset;
			decode_tree_feed(&follower->parsers->tree, follower->chunk, size);
		}

		follower->done_bytes += size;
		observer->progress(observer->context,
				   (double)follower->done_bytes / (double)follower->all_bytes);
	}
	if (follower->parsers->id_count)
		decode_tree_finish(&follower->parsers->tree);
	return 0;
}

static int decode_fragment(struct follower *follower, const struct fragment *fragment,
			   struct etm_source *source, uint32_t from_index)
{
	AUTO(full_decoder) decoder = NULL;

	source->flow.fragment = fragment;
	decoder = full_decoder_new(source, from_index);
	if (!decoder) {
		source->flow.view.undecodable = true;
		return 0;
	}
	for (uint64_t offset = 0; offset < fragment->bytes.size; offset += CHUNK_BYTES) {
		size_t size;
		const int r = read_chunk(follower, fragment, offset, &size);

		if (r < 0)
			return r;
		decode_tree_feed(full_decoder_tree(decoder), follower->chunk, size);
	}
	decode_tree_finish(full_decoder_tree(decoder));
	return 0;
}

static void report_unowned(const struct follower *follower, const struct fragment *fragment,
			   uint8_t id)
{
	const struct trace_observer *observer = follower->verifier.observer;
	const struct pv_trace_event event = { .kind = PV_TRACE_UNOWNED,
					      .where = { .known = PV_AT_OFFSET | PV_AT_TRACE,
							 .trace_id = id,
							 .part = fragment->part,
							 .offset = fragment->record_offset,
							 .idx = fragment->stream_offset } };

	if (!fragment->raw)
		observer->event(observer->context, &event);
}

static int follow_fragment(struct follower *follower, const struct fragment *fragment)
{
	bool ids[TRACE_IDS] = { false };
	int r = verify_fragment(follower, fragment, ids);

	for (uint8_t id = 1; r == 0 && id < FIRST_RESERVED_TRACE_ID; id++) {
		struct etm4_reader *reader = follower->parsers->by_id[id];
		const struct trace_unit *unit;

		if (reader) {
			etm4_reader_end(reader);
			if (reader->state == ETM4_READER_GAVE_UP)
				r = decode_fragment(follower, fragment, &reader->source,
						    reader->gave_up_index);
		} else if (ids[id] && (unit = units_owner(follower->units, fragment, id))) {
			r = decode_fragment(follower, fragment, &reader_of(follower, unit)->source,
					    0);
		} else if (ids[id]) {
			report_unowned(follower, fragment, id);
		}
	}
	return r;
}

static int decode(void *state, const struct aux_buffers *aux, const struct trace_observer *observer,
		  struct trace_totals *ret_totals)
{
	const struct units *units = state;
	struct follower follower = { .units = units };
	int r = 0;

	if (units->list->len == 0)
		return 0;

	follower.readers = g_new0(struct etm4_reader *, units->list->len);
	follower.chunk = g_malloc(CHUNK_BYTES);
	flow_verifier_init(&follower.verifier, aux->processes, observer, ret_totals);
	for (size_t i = 0; i < aux->fragments->len; i++)
		follower.all_bytes += fragment_at(aux, i)->bytes.size;
	for (size_t i = 0; r == 0 && i < aux->fragments->len; i++)
		r = follow_fragment(&follower, fragment_at(aux, i));

	parsers_free(follower.parsers);
	for (size_t i = 0; i < units->list->len; i++)
		if (follower.readers[i])
			etm4_reader_free(follower.readers[i]);
	if (r == 0)
		flow_verifier_conclude(&follower.verifier);
	flow_verifier_done(&follower.verifier);
	g_free(follower.readers);
	g_free(follower.chunk);
	return r;
}

static void *open_units(struct processes *processes, uint64_t info_offset, struct cursor info)
{
	return units_new(processes->perfdata, info_offset, info);
}

static void close_units(void *units)
{
	units_free(units);
}

static uint32_t event_type(const void *units)
{
	return ((const struct units *)units)->event_type;
}

static int absorb(void *units, const struct record *record)
{
	units_absorb(units, record);
	return 0;
}

static void validate(void *units, const struct aux_buffers *aux)
{
	units_validate(units, aux);
}

const struct trace_decoder coresight_decoder = {
	.open = open_units,
	.close = close_units,
	.event_type = event_type,
	.absorb = absorb,
	.validate = validate,
	.decode = decode,
};
