#include "intel_pt/portions.h"

#include "base/each.h"
#include "base/search.h"
#include "flow/batches.h"
#include "intel_pt/packets.h"

/* perf pads each buffer with zeros to a multiple of 8 bytes. */
#define MOST_PADDING 7
/* The processor pads too, when it stops. */
#define MOST_TRAILING_ZEROS 64
/* Two snapshots share trace if so many bytes are equal at both ends of what they share. */
#define COMPARED_BYTES 128

/* The place in a stream at which the kernel found the buffer full. */
struct loss {
	uint64_t stream;
	uint64_t offset;
};

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left;
	const struct loss *b = right;

	return COMPARE(a->stream, b->stream) ?: COMPARE(a->offset, b->offset);
}

static GArray *find_losses(const struct aux_buffers *aux)
{
	GArray *losses = g_array_new(false, false, sizeof(struct loss));

	FOR_EACH_IN_ARRAY (const struct aux_run, run, aux->runs) {
		const struct loss loss = { aux_buffers_stream_of(aux, run),
					   run->stream_offset + run->size };

		if (run->flags & PERF_AUX_FLAG_TRUNCATED)
			g_array_append_val(losses, loss);
	}
	g_array_sort(losses, compare_losses);
	return losses;
}

static struct ipt_portion portion_of(const struct aux_buffers *aux, size_t index)
{
	const struct aux_buffer *buffer = &g_array_index(aux->buffers, struct aux_buffer, index);

	return (struct ipt_portion){ buffer->whole, buffer->stream, buffer->reference,
				     .ends_in_gap = true };
}

static void cut_at_losses(const struct aux_buffers *aux, GArray *portions)
{
	g_autoptr(GArray) losses = find_losses(aux);
	size_t next_loss = 0;

	for (size_t i = 0; i < aux->buffers->len; i++) {
		struct ipt_portion rest = portion_of(aux, i);
		const struct loss end = { rest.stream, fragment_end(&rest.fragment) };

		for (; next_loss < losses->len; next_loss++) {
			const struct loss *loss = &g_array_index(losses, struct loss, next_loss);
			struct ipt_portion before = rest;

			if (compare_losses(loss, &end) > 0)
				break;
			before.fragment.bytes.size = loss->offset - rest.fragment.stream_offset;
			if (loss->stream != rest.stream ||
			    before.fragment.bytes.size > rest.fragment.bytes.size)
				continue;
			g_array_append_val(portions, before);
			fragment_drop_front(&rest.fragment, before.fragment.bytes.size);
		}
		if (i + 1 < aux->buffers->len) {
			const struct ipt_portion next = portion_of(aux, i + 1);

			rest.ends_in_gap = next.stream != rest.stream ||
					   end.offset - next.fragment.stream_offset > MOST_PADDING;
		}
		g_array_append_val(portions, rest);
	}
}

/* Finds the first PSB at or after `*offset`. Returns 1 if there is one. */
static int find_psb(const struct extent *bytes, uint8_t *scratch, uint64_t *offset)
{
	/* PSBs are seldom further apart than this, so a longer read would be wasted. */
	const size_t step = IPT_CHUNK_BYTES / 8;

	while (extent_holds(bytes, *offset, IPT_PSB_BYTES)) {
		const size_t size = MIN(bytes->size - *offset, step);
		const int r = extent_read(bytes, *offset, size, scratch);
		const uint8_t *found;

		if (r < 0)
			return r;
		found = ipt_find_psb(scratch, size);
		/* At the end of what was read, the pattern may still go on. */
		if (found && (found + IPT_PSB_BYTES + 2 <= scratch + size || size < step ||
			      found == scratch)) {
			*offset += (size_t)(found - scratch);
			return 1;
		}
		*offset += found ? (size_t)(found - scratch) : size - (IPT_PSB_BYTES - 1);
	}
	return 0;
}

/* Returns 1 if the later snapshot starts with all that the earlier one has from `offset` on. */
static int overlaps_from(const struct extent *earlier, uint64_t offset, const struct extent *later)
{
	const uint64_t shared = earlier->size - offset - MOST_PADDING;
	const size_t size = MIN(shared, COMPARED_BYTES);
	const uint64_t ends[] = { 0, shared - size };

	if (shared > later->size)
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		uint8_t a[COMPARED_BYTES];
		uint8_t b[COMPARED_BYTES];
		int r = extent_read(earlier, offset + ends[i], size, a);

		if (r == 0)
			r = extent_read(later, ends[i], size, b);
		if (r < 0 || memcmp(a, b, size) != 0)
			return r;
	}
	return 1;
}

/* The offsets of snapshots do not say how much was overwritten between them, so bytes must. */
static int end_where_next_starts(struct ipt_portion *earlier, const struct ipt_portion *later,
				 uint8_t *scratch)
{
	struct extent *bytes = &earlier->fragment.bytes;
	uint64_t offset = 0;
	int r;

	while ((r = find_psb(bytes, scratch, &offset)) > 0 &&
	       (r = overlaps_from(bytes, offset, &later->fragment.bytes)) == 0)
		offset += IPT_PSB_BYTES;
	if (r > 0) {
		bytes->size = offset;
		earlier->ends_in_gap = false;
	}
	return MIN(r, 0);
}

static int compare_by_record(const void *left, const void *right)
{
	const struct ipt_portion *a = left;
	const struct ipt_portion *b = right;

	return COMPARE(a->stream, b->stream)
		       ?: COMPARE(a->fragment.record_offset, b->fragment.record_offset);
}

static int join_snapshots(const struct aux_buffers *aux, uint8_t *scratch, GArray *portions)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < aux->buffers->len; i++) {
		struct ipt_portion portion = portion_of(aux, i);
		uint64_t offset = 0;

		r = find_psb(&portion.fragment.bytes, scratch, &offset);
		if (r > 0)
			fragment_drop_front(&portion.fragment, offset);
		g_array_append_val(portions, portion);
	}
	g_array_sort(portions, compare_by_record);
	for (size_t i = 1; r >= 0 && i < portions->len; i++) {
		struct ipt_portion *later = &g_array_index(portions, struct ipt_portion, i);

		if (later[-1].stream == later->stream)
			r = end_where_next_starts(&later[-1], later, scratch);
	}
	return MIN(r, 0);
}

/* Otherwise padding would complete a packet that was cut, with a wrong address or time. */
static int trim_zeros(struct extent *bytes)
{
	uint8_t tail[MOST_TRAILING_ZEROS];
	size_t size = MIN(bytes->size, sizeof(tail));
	const int r = extent_read(bytes, bytes->size - size, size, tail);

	for (; r == 0 && size > 0 && tail[size - 1] == 0; size--)
		bytes->size--;
	return r;
}

int ipt_portions_make(const struct aux_buffers *aux, bool snapshots, uint8_t *scratch,
		      GArray *portions)
{
	int r = 0;

	if (snapshots)
		r = join_snapshots(aux, scratch, portions);
	else if (aux->buffers->len)
		cut_at_losses(aux, portions);

	FOR_EACH_IN_ARRAY (struct ipt_portion, portion, portions)
		if (r == 0 && portion->ends_in_gap)
			r = trim_zeros(&portion->fragment.bytes);
	return r;
}

static void add_to_batch(GArray *cut, struct flow_batch *batch, const struct ipt_portion *portion)
{
	g_array_append_val(cut, *portion);
	batch->count++;
	batch->bytes += portion->fragment.bytes.size;
}

static void end_batch(GArray *batches, struct flow_batch *batch, bool ends_stream)
{
	batch->ends_sources = ends_stream;
	g_array_append_val(batches, *batch);
	*batch = (struct flow_batch){ .first = batch->first + batch->count };
}

int ipt_portions_batch(GArray *portions, uint64_t batch_bytes, uint8_t *scratch, GArray *batches)
{
	g_autoptr(GArray) whole = g_array_copy(portions);
	struct flow_batch batch = { 0 };

	g_array_set_size(portions, 0);
	for (size_t i = 0; i < whole->len; i++) {
		struct ipt_portion rest = g_array_index(whole, struct ipt_portion, i);

		for (;;) {
			uint64_t offset =
				MAX(batch_bytes - MIN(batch.bytes, batch_bytes), IPT_PSB_BYTES);
			const int r = find_psb(&rest.fragment.bytes, scratch, &offset);
			struct ipt_portion before = rest;

			if (r < 0)
				return r;
			if (r == 0)
				break;
			before.fragment.bytes.size = offset;
			before.ends_in_gap = false;
			add_to_batch(portions, &batch, &before);
			end_batch(batches, &batch, false);
			fragment_drop_front(&rest.fragment, offset);
			rest.starts_batch = true;
		}
		add_to_batch(portions, &batch, &rest);
		if (i + 1 == whole->len ||
		    g_array_index(whole, struct ipt_portion, i + 1).stream != rest.stream)
			end_batch(batches, &batch, true);
	}
	return 0;
}
