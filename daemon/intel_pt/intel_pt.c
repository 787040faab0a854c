/* Intel PT's entry in the table of formats. It gives each CPU's or thread's trace to a reader. */
#include "intel_pt/packets.h"
#include "intel_pt/reader.h"
#include "trace/format.h"

struct ipt_decoding {
	const struct ipt_session *session;
	struct flow_verifier verifier;
	uint8_t *chunk;
	uint64_t done_bytes;
	uint64_t all_bytes;
};

static int read_piece(struct ipt_decoding *decoding, struct ipt_reader *reader,
		      const struct ipt_piece *piece)
{
	const struct trace_observer *observer = decoding->verifier.observer;
	const struct extent *bytes = &piece->fragment.bytes;

	ipt_reader_begin_piece(reader, piece);
	for (uint64_t offset = 0; offset < bytes->size;) {
		const size_t size = MIN(bytes->size - offset, IPT_CHUNK_BYTES);
		const int r = extent_read(bytes, offset, size, decoding->chunk);
		size_t used;

		if (r < 0)
			return r;

		memset(decoding->chunk + size, 0, IPT_LONGEST_PACKET);
		used = ipt_reader_feed(reader, (uint32_t)offset, decoding->chunk, size,
				       offset + size == bytes->size);
		offset += used;
		decoding->done_bytes += used;
		observer->progress(observer->context,
				   (double)decoding->done_bytes / (double)decoding->all_bytes);
	}
	ipt_reader_end_piece(reader);
	return 0;
}

/* Reads the pieces from `*next` on that are of one stream. */
static int read_stream(struct ipt_decoding *decoding, const GArray *pieces, size_t *next)
{
	const struct ipt_piece *all = &g_array_index(pieces, struct ipt_piece, 0);
	const uint64_t stream = all[*next].stream;
	AUTO(ipt_reader)
	reader = ipt_reader_new(&decoding->verifier, decoding->session, &all[*next]);
	int r = 0;

	for (; r == 0 && *next < pieces->len && all[*next].stream == stream; ++*next)
		r = read_piece(decoding, reader, &all[*next]);
	if (!decoding->verifier.totals->why_undecoded && reader->source.view.branches)
		decoding->verifier.totals->why_undecoded = reader->context.why_unfollowed;
	return r;
}

static int decode(void *state, const struct aux_buffers *aux, const struct trace_observer *observer,
		  struct trace_totals *ret_totals)
{
	const struct ipt_session *session = state;
	g_autofree uint8_t *chunk = g_malloc(IPT_CHUNK_BYTES + IPT_LONGEST_PACKET);
	g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct ipt_piece));
	struct ipt_decoding decoding = { .session = session,
					 .chunk = chunk,
					 .all_bytes = aux->trace_bytes };
	int r = ipt_pieces_make(aux, session->info[IPT_INFO_SNAPSHOTS], chunk, pieces);

	if (aux->trace_bytes)
		ret_totals->why_undecoded = session->why_unfollowable;
	flow_verifier_init(&decoding.verifier, aux->processes, observer, ret_totals);
	for (size_t next = 0; r == 0 && next < pieces->len;)
		r = read_stream(&decoding, pieces, &next);
	if (r == 0)
		flow_verifier_conclude(&decoding.verifier);
	flow_verifier_done(&decoding.verifier);
	return r < 0 ? perfdata_read_failed(aux->processes->perfdata, r) : 0;
}

static void *open_session(struct processes *processes, uint64_t info_offset, struct cursor info)
{
	(void)info_offset;
	return ipt_session_new(processes, info);
}

static void close_session(void *session)
{
	ipt_session_free(session);
}

static uint32_t event_type(const void *state)
{
	const struct ipt_session *session = state;

	/* A type of the kernel's own is no tracer's, whatever a damaged record says. */
	return session->info[IPT_INFO_PMU_TYPE] < PERF_TYPE_MAX
		       ? UINT32_MAX
		       : (uint32_t)session->info[IPT_INFO_PMU_TYPE];
}

static int absorb(void *session, const struct record *record)
{
	return ipt_session_absorb(session, record);
}

static void validate(void *session, const struct aux_buffers *aux)
{
	ipt_session_complete(session, aux);
}

const struct trace_decoder intel_pt_decoder = {
	.open = open_session,
	.close = close_session,
	.event_type = event_type,
	.absorb = absorb,
	.validate = validate,
	.decode = decode,
};
