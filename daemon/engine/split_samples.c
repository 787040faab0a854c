/*
 * Threads read chunks of the recording, and resolve their samples and walk their branches. All
 * that depends on order, the checks included, then happens in the merge, as it would on one thread.
 */
#include "engine/sample_pass.h"

#define PREFETCHED_SAMPLES 4

struct sample_ahead {
	uint32_t record; /* its position in the chunk */
	uint32_t mismatches_end; /* those of the chunk up to here have been found */
	struct resolved_sample resolved;
};

struct sample_chunk {
	_Alignas(CACHE_LINE_BYTES) struct chunk chunk;
	struct sample_ahead *samples; /* those that could be parsed */
	size_t sample_count;
	GArray *mismatches; /* struct kept_mismatch */
	struct sample room; /* its arrays are shared out among the samples */
};

struct sample_thread {
	_Alignas(CACHE_LINE_BYTES) struct sample_resolver resolver;
};

struct split_samples {
	struct sample_pass *pass;
	struct chunk_reader reader;
	struct sample_chunk *chunks; /* by slot */
	struct sample_thread *threads;
	int status;
};

static bool next_chunk(void *context, size_t slot)
{
	struct split_samples *split = context;

	return chunk_reader_next(&split->reader, &split->chunks[slot].chunk);
}

static size_t room_bytes(const struct chunk *chunk)
{
	size_t bytes = 0;

	/* A sample of a branch stream takes one entry, however short it is. */
	for (size_t i = 0; i < chunk->count; i++)
		if (chunk->records[i].type == PERF_RECORD_SAMPLE)
			bytes += chunk->records[i].body.left + BRANCH_ENTRY_BYTES;
	return bytes;
}

static void work_on_chunk(void *context, unsigned thread_number, size_t slot)
{
	const struct split_samples *split = context;
	const struct examination *examination = split->pass->examination;
	struct sample_thread *thread = &split->threads[thread_number];
	struct sample_chunk *chunk = &split->chunks[slot];
	size_t frames = 0;
	size_t branches = 0;

	if (!chunk->samples) {
		chunk->samples =
			g_new0(struct sample_ahead, CHUNK_MOST_RECORDS + PREFETCHED_SAMPLES);
		chunk->mismatches = g_array_new(false, false, sizeof(struct kept_mismatch));
	}
	chunk_load(examination->perfdata, &chunk->chunk);
	sample_reserve(&chunk->room, room_bytes(&chunk->chunk));
	thread->resolver.walker.comparison.mismatches = g_array_set_size(chunk->mismatches, 0);
	chunk->sample_count = 0;

	for (uint32_t i = 0; i < chunk->chunk.count; i++) {
		const struct record *record = &chunk->chunk.records[i];
		struct sample_ahead *ahead = &chunk->samples[chunk->sample_count];
		struct sample *sample = &ahead->resolved.sample;

		sample->frames = chunk->room.frames + frames;
		sample->branches = chunk->room.branches + branches;
		sample->joins = chunk->room.joins + branches;
		if (record->type != PERF_RECORD_SAMPLE ||
		    !sample_try_parse(examination->perfdata, record, sample))
			continue;

		frames += sample->view.frame_count;
		branches += MAX(sample->view.branch_count, sample->view.event->branch_stream);
		ahead->record = i;
		sample_resolve(&thread->resolver, &ahead->resolved, record->number);
		ahead->mismatches_end = chunk->mismatches->len;
		chunk->sample_count++;
	}
}

static void merge_records(struct sample_pass *pass, const struct sample_chunk *chunk)
{
	struct sample_ahead *ahead = chunk->samples;
	size_t mismatch = 0;

	for (size_t i = 0; i < chunk->chunk.count; i++) {
		if (ahead == chunk->samples + chunk->sample_count || ahead->record != i) {
			sample_pass_take_record(pass, &chunk->chunk.records[i]);
			continue;
		}
		/* Another core has written it, so it takes long to come. */
		for (size_t at = 0; at < sizeof(*ahead); at += CACHE_LINE_BYTES)
			__builtin_prefetch((const char *)(ahead + PREFETCHED_SAMPLES) + at);
		for (; mismatch < ahead->mismatches_end; mismatch++) {
			struct kept_mismatch *kept =
				&g_array_index(chunk->mismatches, struct kept_mismatch, mismatch);

			kept->mismatch.window = &kept->window;
			sites_add_mismatch(&pass->sites, &kept->mismatch);
		}
		sample_pass_take_resolved(pass, &ahead->resolved);
		ahead++;
	}
}

static bool merge_chunk(void *context, size_t slot)
{
	struct split_samples *split = context;
	struct examination *examination = split->pass->examination;
	const struct chunk *chunk = &split->chunks[slot].chunk;

	g_rec_mutex_lock(&examination->images.lock);
	merge_records(split->pass, &split->chunks[slot]);
	if (chunk->count)
		examination_progress(examination, STAGE_SAMPLES,
				     (double)chunk->records[chunk->count - 1].number /
					     (double)examination->recording.records);
	g_rec_mutex_unlock(&examination->images.lock);
	split->status = chunk->status;
	return split->status == 0;
}

static void free_chunk(struct sample_chunk *chunk)
{
	chunk_done(&chunk->chunk);
	sample_done(&chunk->room);
	g_clear_pointer(&chunk->mismatches, g_array_unref);
	g_free(chunk->samples);
}

int split_samples_read(struct sample_pass *pass)
{
	struct examination *examination = pass->examination;
	struct thread_pool *pool = examination->job->threads;
	struct split_samples split = {
		.pass = pass,
		.chunks = g_aligned_alloc0(thread_pool_slots(pool), sizeof(*split.chunks),
					   CACHE_LINE_BYTES),
		.threads = g_aligned_alloc0(thread_pool_size(pool), sizeof(*split.threads),
					    CACHE_LINE_BYTES),
	};

	chunk_reader_init(&split.reader, examination->perfdata, &examination->chunks);
	for (unsigned i = 0; i < thread_pool_size(pool); i++)
		sample_resolver_init(&split.threads[i].resolver, &pass->sites,
				     &examination->workloads);

	thread_pool_run_ordered(
		pool, &(struct ordered_work){ next_chunk, work_on_chunk, merge_chunk, &split });
	if (split.status < 0)
		perfdata_read_failed(examination->perfdata, split.status);

	for (unsigned i = 0; i < thread_pool_size(pool); i++)
		sample_resolver_done(&split.threads[i].resolver);
	for (size_t i = 0; i < thread_pool_slots(pool); i++)
		free_chunk(&split.chunks[i]);
	chunk_reader_done(&split.reader);
	g_aligned_free(split.threads);
	g_aligned_free(split.chunks);
	return split.status;
}
