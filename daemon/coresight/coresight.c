#include "coresight/coresight.h"

#include "coresight/decoder.h"
#include "coresight/verifier.h"

#define CHUNK_BYTES ((size_t)128 * 1024)

/* Packet parsers for the tracers of one fragment, which stay while the next ones have the same. */
struct parsers {
	struct tree tree;
	uint32_t cpu;
	bool considered[TRACE_IDS];
	struct verifier *by_id[TRACE_IDS];
	uint8_t ids[TRACE_IDS]; /* those of `by_id` that are set */
	size_t id_count;
};

struct follower {
	const struct units *units;
	struct session session;
	struct verifier **verifiers; /* by unit; each made when its trace is first met */
	struct parsers *parsers;
	uint8_t *chunk;
	uint64_t done_bytes;
	uint64_t all_bytes;
};

static bool suits_verifier(const struct follower *follower, const struct trace_unit *unit)
{
	const struct trace_probe *probe = follower->session.observer->probe;

	return unit_is_etm4(unit) && !unit->speculates && !(probe && probe->full_decoder_only);
}

static struct verifier *verifier_of(struct follower *follower, const struct trace_unit *unit)
{
	struct verifier **slot = &follower->verifiers[unit - (const struct trace_unit *)(void *)
								     follower->units->list->data];

	if (!*slot)
		*slot = verifier_new(&follower->session, unit);
	return *slot;
}

static void parsers_free(struct parsers *parsers)
{
	if (parsers)
		tree_done(&parsers->tree);
	g_free(parsers);
}

static void begin_fragment(struct follower *follower, const struct fragment *fragment)
{
	struct parsers *parsers = follower->parsers;

	if (!parsers || parsers->cpu != fragment->cpu || parsers->tree.raw != fragment->raw) {
		parsers_free(parsers);
		parsers = follower->parsers = g_new0(struct parsers, 1);
		parsers->cpu = fragment->cpu;
		tree_init(&parsers->tree, fragment->raw);
	}
	for (size_t i = 0; i < parsers->id_count; i++)
		verifier_begin(parsers->by_id[parsers->ids[i]], fragment);
}

static void add_parser(struct follower *follower, const struct fragment *fragment, uint8_t id)
{
	const struct trace_unit *unit = units_owner(follower->units, fragment, id);
	struct parsers *parsers = follower->parsers;
	struct verifier *verifier;
	uint8_t channel;

	parsers->considered[id] = true;
	if (!unit || !suits_verifier(follower, unit) ||
	    !tree_add(&parsers->tree, unit, OCSD_CREATE_FLG_PACKET_PROC, &channel))
		return;

	verifier = verifier_of(follower, unit);
	verifier_begin(verifier, fragment);
	if (ocsd_dt_attach_packet_callback(parsers->tree.handle, channel, OCSD_C_API_CB_PKT_SINK,
					   (void *)verifier_take, verifier) != OCSD_OK)
		g_error("OpenCSD does not hand over packets");
	parsers->by_id[id] = verifier;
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
	const struct trace_observer *observer = follower->session.observer;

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
			tree_feed(&follower->parsers->tree, follower->chunk, size);
		}

		follower->done_bytes += size;
		observer->progress(observer->context,
				   (double)follower->done_bytes / (double)follower->all_bytes);
	}
	if (follower->parsers->id_count)
		tree_finish(&follower->parsers->tree);
	return 0;
}

static int decode_fragment(struct follower *follower, const struct fragment *fragment,
			   struct source *source, uint32_t from_index)
{
	AUTO(decoder) decoder = NULL;

	source->fragment = fragment;
	decoder = decoder_new(source, from_index);
	if (!decoder) {
		source->view.undecodable = true;
		return 0;
	}
	for (uint64_t offset = 0; offset < fragment->bytes.size; offset += CHUNK_BYTES) {
		size_t size;
		const int r = read_chunk(follower, fragment, offset, &size);

		if (r < 0)
			return r;
		tree_feed(decoder_tree(decoder), follower->chunk, size);
	}
	tree_finish(decoder_tree(decoder));
	return 0;
}

static void report_unowned(const struct follower *follower, const struct fragment *fragment,
			   uint8_t id)
{
	const struct trace_observer *observer = follower->session.observer;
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
		struct verifier *verifier = follower->parsers->by_id[id];
		const struct trace_unit *unit;

		if (verifier) {
			verifier_end(verifier);
			if (verifier->state == VERIFIER_GAVE_UP)
				r = decode_fragment(follower, fragment, &verifier->source,
						    verifier->gave_up_index);
		} else if (ids[id] && (unit = units_owner(follower->units, fragment, id))) {
			r = decode_fragment(follower, fragment,
					    &verifier_of(follower, unit)->source, 0);
		} else if (ids[id]) {
			report_unowned(follower, fragment, id);
		}
	}
	return r;
}

int coresight_follow(const struct units *units, const struct fragments *fragments,
		     const struct trace_observer *observer, struct trace_totals *ret_totals)
{
	struct follower follower = { .units = units };
	int r = 0;

	if (units->tracer.format != PV_FORMAT_CORESIGHT || units->list->len == 0)
		return 0;

	follower.verifiers = g_new0(struct verifier *, units->list->len);
	follower.chunk = g_malloc(CHUNK_BYTES);
	session_init(&follower.session, fragments->processes, observer, ret_totals);
	for (size_t i = 0; i < fragments->list->len; i++)
		follower.all_bytes += fragment_at(fragments, i)->bytes.size;
	for (size_t i = 0; r == 0 && i < fragments->list->len; i++)
		r = follow_fragment(&follower, fragment_at(fragments, i));

	parsers_free(follower.parsers);
	for (size_t i = 0; i < units->list->len; i++)
		if (follower.verifiers[i])
			verifier_free(follower.verifiers[i]);
	if (r == 0)
		evidence_conclude(&follower.session.evidence, observer);
	session_done(&follower.session);
	g_free(follower.verifiers);
	g_free(follower.chunk);
	return r;
}
