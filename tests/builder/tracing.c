#include "builder/tracing.h"

#define AUXTRACE_KIND_CORESIGHT 3
#define AUX_FORMAT_RAW 0x100
#define BURST_BYTES 53 /* odd, so that IDs change at every position of a frame */

uint8_t tracing_id(const struct tracing *tracing, uint32_t cpu)
{
	if (tracing->options.header != TRACING_HEADER_V2)
		return (uint8_t)(0x10 + 2 * cpu);
	return (uint8_t)(tracing->options.sink_per_cpu ? 1 : 1 + cpu);
}

static uint64_t configuration(const struct etm_options *etm)
{
	uint64_t bits = (uint64_t)etm->branch_broadcast << 3 | (uint64_t)etm->cycle_counts << 4 |
			(uint64_t)!etm->no_timestamps << 11 | (uint64_t)etm->return_stack << 12;

	if (!etm->no_context_ids)
		bits |= etm->thread_in_vmid ? 1 << 7 | 1 << 15 : 1 << 6;
	return bits;
}

static void put_block(const struct tracing_options *options, uint32_t cpu, struct blob *out)
{
	const struct etm_options *etm = &options->etm;
	const uint64_t guessed_id = 0x10 + 2 * cpu;
	const uint64_t clock_width = etm->narrow_clock ? 6 << 24 : 8 << 24;
	const uint64_t etm4[] = {
		configuration(etm),
		guessed_id,
		(etm->ete ? 0x208006a1 : 0x20000ea1) | clock_width, /* TRCIDR0 */
		etm->ete ? 0x4100fff0 : 0x4100f443, /* TRCIDR1 */
		etm->ete ? 0xc0001088 : 0x20001088, /* TRCIDR2 */
		etm->speculative ? 64 : 0, /* TRCIDR8 */
		0xcc, /* TRCAUTHSTATUS */
		0x47715a13, /* TRCDEVARCH */
	};
	const uint64_t etm3[] = {
		etm->no_timestamps ? 0 : 1 << 28, /* ETMCR */
		guessed_id, 0x344008f2, /* ETMCCER */
		options->protocol == TRACING_PTM ? 0x411cf312 : 0x410cf250, /* ETMIDR */
	};
	const bool old = options->protocol != TRACING_ETM4;
	const size_t count = old ? G_N_ELEMENTS(etm3) : G_N_ELEMENTS(etm4) - !etm->ete;
	const uint8_t etm4_magic = etm->ete ? 0x50 : 0x40;

	blob_fill(out, old ? 0x30 : etm4_magic, 8);
	blob_u64(out, cpu);
	if (options->header != TRACING_HEADER_V0)
		blob_u64(out, count);
	for (size_t i = 0; i < count; i++)
		blob_u64(out, old ? etm3[i] : etm4[i]);
}

static void describe_tracers(const struct tracing *tracing)
{
	static const uint64_t versions[] = { [TRACING_HEADER_V1] = 1, [TRACING_HEADER_V2] = 2 };
	const struct tracing_options *options = &tracing->options;
	struct blob *out = rec_begin(tracing->rec);

	blob_u32(out, AUXTRACE_KIND_CORESIGHT);
	blob_u32(out, 0);
	blob_u64(out, versions[options->header]);
	blob_u64(out, (uint64_t)TRACING_PMU_TYPE << 32 | options->cpus);
	blob_u64(out, options->snapshot);
	for (uint32_t cpu = 0; cpu < options->cpus; cpu++)
		put_block(options, cpu, out);
	rec_end(tracing->rec, REC_AUXTRACE_INFO, 0);
}

static void announce_cpu(const struct tracing *tracing, uint32_t cpu)
{
	const uint64_t with_sink = UINT64_C(1) << 56 | (uint64_t)(0x500 + cpu) << 8;
	struct rec *rec = tracing->rec;

	rec->cpu = cpu;
	rec_itrace_start(rec);
	if (tracing->options.header == TRACING_HEADER_V2)
		rec_hw_id(rec, tracing_id(tracing, cpu) |
				       (tracing->options.sink_per_cpu ? with_sink : 0));
	rec->cpu = 0;
}

struct tracing *tracing_start(struct rec *rec, const struct tracing_options *options)
{
	const struct etm_options *etm = &options->etm;
	const uint64_t context_bit = etm->thread_in_vmid ? 1 << 15 : 1 << 14;
	const uint64_t untimed = options->per_thread ? PERF_SAMPLE_TIME | PERF_SAMPLE_CPU : 0;
	struct tracing *tracing = g_new0(struct tracing, 1);

	tracing->rec = rec;
	tracing->options = *options;
	tracing->options.cpus = options->cpus ?: 1;
	g_assert(options->cpus <= TRACING_MAX_CPUS);

	rec_event(rec, .name = options->kernel ? "cs_etm//" : "cs_etm//u", .pmu = "cs_etm",
		  .type = TRACING_PMU_TYPE, .period = 1, .exclude_kernel = !options->kernel,
		  .config = (etm->no_timestamps ? 0 : 1 << 28) |
			    (etm->no_context_ids ? 0 : context_bit),
		  .without = PERF_SAMPLE_PERIOD | untimed);
	describe_tracers(tracing);
	for (uint32_t cpu = 0; cpu < tracing->options.cpus; cpu++) {
		tracing->cpu[cpu] = etm_new(etm);
		tracing->cpu[cpu]->options.no_context_ids |= options->in_container;
		announce_cpu(tracing, cpu);
	}
	return tracing;
}

void tracing_free(struct tracing *tracing)
{
	for (size_t i = 0; tracing && i < TRACING_MAX_CPUS; i++)
		etm_free(tracing->cpu[i]);
	g_free(tracing);
}

/*
 * Bytes waiting for the formatter, each with its trace ID. Past the end comes padding, with ID 0.
 */
struct labelled {
	const struct blob *bytes;
	const struct blob *ids;
	size_t at;
	int current_id;
};

static uint8_t peek(const struct blob *blob, size_t index)
{
	return index < blob->size ? blob->data[index] : 0;
}

static void put_frame(struct labelled *in, struct blob *out)
{
	uint8_t frame[16] = { 0 };

	for (size_t even = 0; even < 16; even += 2) {
		const uint8_t id = peek(in->ids, in->at);
		const bool has_odd = even < 14;
		bool extra_bit = false;

		if (id != in->current_id) {
			in->current_id = id;
			frame[even] = (uint8_t)(id << 1 | 1);
		} else if (has_odd && peek(in->ids, in->at + 1) != id) {
			in->current_id = peek(in->ids, in->at + 1);
			frame[even] = (uint8_t)(in->current_id << 1 | 1);
			extra_bit = true;
		} else {
			frame[even] = peek(in->bytes, in->at) & 0xfe;
			extra_bit = peek(in->bytes, in->at++) & 1;
		}
		if (has_odd)
			frame[even + 1] = peek(in->bytes, in->at++);
		frame[15] |= (uint8_t)(extra_bit << even / 2);
	}
	blob_bytes(out, frame, sizeof(frame));
}

static struct blob *take_frames(struct tracing *tracing, uint32_t first_cpu, uint32_t cpus)
{
	g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func((GDestroyNotify)blob_free);
	AUTO(blob) bytes = blob_new(false);
	AUTO(blob) ids = blob_new(false);
	struct blob *frames = blob_new(false);
	size_t total = 0;

	for (uint32_t i = 0; i < cpus; i++) {
		struct blob *stream = etm_take(tracing->cpu[first_cpu + i]);

		total += stream->size;
		g_ptr_array_add(streams, stream);
	}
	for (size_t at = 0; bytes->size < total; at += BURST_BYTES) {
		for (uint32_t i = 0; i < cpus; i++) {
			const struct blob *stream = streams->pdata[i];

			if (at >= stream->size)
				continue;
			blob_bytes(bytes, stream->data + at, MIN(stream->size - at, BURST_BYTES));
			blob_fill(ids, tracing_id(tracing, first_cpu + i), bytes->size - ids->size);
		}
	}

	/* perf can lose what is in a buffer's last frame, so that one is padding. */
	for (struct labelled in = { bytes, ids, 0, -1 }; total > 0 && in.at < total + 16;)
		put_frame(&in, frames);
	return frames;
}

struct blob *tracing_take_frames(struct tracing *tracing)
{
	return take_frames(tracing, 0, tracing->options.cpus);
}

static uint64_t write_run(struct tracing *tracing, uint32_t cpu, const struct blob *trace)
{
	const struct tracing_options *options = &tracing->options;
	uint64_t *head = &tracing->aux_offsets[options->per_thread ? 0 : cpu];
	const uint64_t start = *head;
	const uint64_t flags = tracing->aux_flags | (options->raw ? AUX_FORMAT_RAW : 0);

	*head += trace->size;
	tracing->rec->cpu = cpu;
	if (options->snapshot)
		rec_aux(tracing->rec, *head, trace->size, flags | PERF_AUX_FLAG_OVERWRITE);
	else
		rec_aux(tracing->rec, start, trace->size, flags);
	return rec_auxtrace(tracing->rec, start, trace, options->per_thread);
}

uint64_t tracing_flush(struct tracing *tracing)
{
	const struct tracing_options *options = &tracing->options;
	const uint32_t cpus_per_buffer = options->raw || options->sink_per_cpu ? 1 : options->cpus;
	uint64_t offset = 0;

	for (uint32_t cpu = 0; cpu < options->cpus; cpu += cpus_per_buffer) {
		AUTO(blob)
		trace = options->raw ? etm_take(tracing->cpu[cpu])
				     : take_frames(tracing, cpu, cpus_per_buffer);

		if (trace->size > 0)
			offset = write_run(tracing, cpu, trace);
	}
	tracing->aux_flags = 0;
	rec_round(tracing->rec);
	return offset;
}
