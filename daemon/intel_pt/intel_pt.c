/* Intel PT's entry in the table of formats. It gives each CPU's or thread's trace to a reader. */
#include "flow/batches.h"
#include "intel_pt/packets.h"
#include "intel_pt/reader.h"
#include "trace/format.h"

struct ipt_decoding {
	const struct ipt_session *session;
	GArray *portions;
	/* In an earlier batch of this stream. Scouts give up before they set it. */
	bool clock_broken;
};

static int read_portion(struct ipt_reader *reader, const struct ipt_portion *portion,
			uint8_t *chunk)
{
	const struct extent *bytes = &portion->fragment.bytes;

	ipt_reader_begin_portion(reader, portion);
	for (uint64_t offset = 0; offset < bytes->size && !reader->finished;) {
		const size_t size = MIN(bytes->size - offset, IPT_CHUNK_BYTES);
		const int r = extent_read(bytes, offset, size, chunk);

		if (r < 0)
			return r;

		memset(chunk + size, 0, IPT_LONGEST_PACKET);
		offset += ipt_reader_feed(reader, (uint32_t)offset, chunk, size,
					  offset + size == bytes->size);
	}
	ipt_reader_end_portion(reader);
	return 0;
}

static int follow_batch(void *context, struct flow_verifier *verifier,
			const struct flow_batch *batch)
{
	struct ipt_decoding *decoding = context;
	const struct ipt_portion *portions =
		&g_array_index(decoding->portions, struct ipt_portion, batch->first);
	g_autofree uint8_t *chunk = g_malloc(IPT_CHUNK_BYTES + IPT_LONGEST_PACKET);
	AUTO(ipt_reader) reader = ipt_reader_new(verifier, decoding->session, portions);
	int r = 0;

	reader->context.clock_broken = decoding->clock_broken;
	for (size_t i = 0; r == 0 && i < batch->count + !batch->ends_sources; i++)
		r = read_portion(reader, &portions[i], chunk);

	if (reader->source.view.branches)
		verifier->totals->why_undecoded = reader->context.why_unfollowed;
	if (verifier->scout)
		verifier->gave_up |= reader->context.clock_broken;
	else
		decoding->clock_broken = reader->context.clock_broken && !batch->ends_sources;
	return r;
}

static int decode(void *state, const struct aux_buffers *aux, const struct trace_observer *observer,
		  struct trace_totals *ret_totals)
{
	const struct ipt_session *session = state;
	g_autofree uint8_t *scratch = g_malloc(IPT_CHUNK_BYTES);
	g_autoptr(GArray) portions = g_array_new(false, false, sizeof(struct ipt_portion));
	g_autoptr(GArray) batches = g_array_new(false, false, sizeof(struct flow_batch));
	struct ipt_decoding decoding = { .session = session, .portions = portions };
	int r = ipt_portions_make(aux, session->info[IPT_INFO_SNAPSHOTS], scratch, portions);

	if (r == 0)
		r = ipt_portions_batch(portions, flow_batch_bytes(observer), scratch, batches);
	if (r < 0)
		return perfdata_read_failed(aux->processes->perfdata, r);

	if (aux->trace_bytes)
		ret_totals->why_undecoded = session->why_unfollowable;
	return flow_job_run(
		&(struct flow_job){ aux->processes, observer, batches, follow_batch, &decoding },
		ret_totals);
}

const struct trace_decoder intel_pt_decoder = {
	.open = ipt_session_new,
	.close = ipt_session_free,
	.absorb = ipt_session_absorb,
	.validate = ipt_session_complete,
	.decode = decode,
};
