/* The fields of a sample, in the kernel's order. */
#include "builder/rec_layout.h"

/* Absurd as a count, a size or an address, so a reader that loses its place shows it. */
#define REGS_ABI_SIMD 4
#define RECORD_CALLCHAIN_DEFERRED 22
#define PATTERN UINT64_C(0x5a5a5a5a5a5a5a5a)

static void put_pattern(struct blob *out, uint64_t fields, uint64_t wanted)
{
	blob_fill(out, (uint8_t)PATTERN, 8 * (size_t)__builtin_popcountll(fields & wanted));
}

static void put_identity(const struct rec *rec, const struct rec_sample *sample, struct blob *out)
{
	const struct rec_event *event = &rec->events[rec->event];
	const uint64_t fields = rec_sample_type(event);
	const uint64_t id = sample->id ?: REC_FIRST_ID + rec->event;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		blob_u64(out, id);
	if (fields & PERF_SAMPLE_IP)
		blob_u64(out, sample->ip);
	if (fields & PERF_SAMPLE_TID) {
		blob_u32(out, rec->pid);
		blob_u32(out, rec_tid(rec));
	}
	if (fields & PERF_SAMPLE_TIME)
		blob_u64(out, rec->time);
	if (fields & PERF_SAMPLE_ADDR)
		blob_u64(out, sample->addr);
	if (fields & PERF_SAMPLE_ID)
		blob_u64(out, id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		blob_u64(out, id);
	if (fields & PERF_SAMPLE_CPU) {
		blob_u32(out, rec->cpu);
		blob_u32(out, 0);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		blob_u64(out, sample->period ?: event->period);
}

static void put_counts(const struct rec *rec, const struct rec_sample *sample, struct blob *out)
{
	const struct rec_event *event = &rec->events[rec->event];
	const uint64_t format = event->read_format;
	const bool group = format & PERF_FORMAT_GROUP;
	const uint32_t members = group ? MAX(event->group_size, 1) : 1;

	blob_u64(out, group ? members : rec->time);
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		blob_u64(out, sample->time_enabled ?: PATTERN);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		blob_u64(out, sample->time_running ?: PATTERN);
	for (uint32_t i = 0; i < members; i++) {
		if (group)
			blob_u64(out, rec->time);
		if (format & PERF_FORMAT_ID)
			blob_u64(out, (sample->counter_id ?: REC_FIRST_ID + rec->event) + i);
		put_pattern(out, format, PERF_FORMAT_LOST);
	}
}

static uint64_t flags_word(const struct rec_branch *branch, const struct rec_options *options)
{
	const bool big = options->big_endian != (options->flag_layout == REC_FLAGS_MIRRORED);
	const uint64_t word = rec_bit_field(big, 0, 1, branch->mispredicted) |
			      rec_bit_field(big, 1, 1, branch->predicted) |
			      rec_bit_field(big, 2, 1, branch->in_transaction) |
			      rec_bit_field(big, 3, 1, branch->abort) |
			      rec_bit_field(big, 4, 16, branch->cycles) |
			      rec_bit_field(big, 20, 4, branch->type) |
			      rec_bit_field(big, 24, 2, branch->speculation) |
			      rec_bit_field(big, 26, 4, branch->new_type) |
			      rec_bit_field(big, 30, 3, branch->privilege) |
			      rec_bit_field(big, 34, 30, branch->reserved);

	return options->flag_layout == REC_FLAGS_BYTE_SWAPPED ? __builtin_bswap64(word) : word;
}

/* One member of a group that asks for branch counters gives them to all. */
static bool has_branch_counters(const struct rec *rec)
{
	size_t first = rec->event;
	size_t count = 1;
	bool asked = false;

	for (size_t i = 0; i <= rec->event; i++) {
		if (rec->event < i + rec->events[i].group_size) {
			first = i;
			count = rec->events[i].group_size;
		}
	}
	for (size_t i = first; i < first + count; i++)
		asked |= (rec->events[i].branch_filter & REC_BRANCH_COUNTERS) != 0;
	return asked;
}

static void put_branches(const struct rec *rec, const struct rec_sample *sample, struct blob *out)
{
	blob_u64(out, sample->branch_count);
	if (rec->events[rec->event].branch_filter & PERF_SAMPLE_BRANCH_HW_INDEX &&
	    !sample->omit_hw_index)
		blob_u64(out, 0);
	for (size_t i = 0; i < sample->branch_count; i++) {
		blob_u64(out, sample->branches[i].from);
		blob_u64(out, sample->branches[i].to);
		blob_u64(out, flags_word(&sample->branches[i], &rec->options));
	}
	if (has_branch_counters(rec))
		blob_fill(out, (uint8_t)PATTERN, 8 * sample->branch_count);
}

static void put_registers(const struct rec_sample *sample, uint64_t mask, const uint64_t *values,
			  struct blob *out)
{
	const uint64_t abi = PERF_SAMPLE_REGS_ABI_64 | (sample->simd_vectors ? REGS_ABI_SIMD : 0);

	blob_u64(out, sample->no_registers ? PERF_SAMPLE_REGS_ABI_NONE : abi);
	/* Programs do use the placeholder as poison. */
	for (; !sample->no_registers && mask; mask &= mask - 1)
		blob_u64(out, values ? values[__builtin_ctzll(mask)] : REC_PLACEHOLDER);
	if (!sample->simd_vectors)
		return;
	blob_u64(out, sample->simd_vectors);
	blob_u64(out, 8);
	blob_u64(out, 2);
	blob_u64(out, 1);
	blob_fill(out, (uint8_t)PATTERN, 8 * (8 * sample->simd_vectors + 2));
}

static void put_user_stack(const struct rec_event *event, const struct rec_sample *sample,
			   struct blob *out)
{
	const uint64_t used = sample->user_stack_used;
	const size_t given = sample->user_stack ? used : 0;

	blob_u64(out, used ? event->user_stack_size : 0);
	if (!used)
		return;
	if (given)
		blob_bytes(out, sample->user_stack, given);
	blob_fill(out, (uint8_t)PATTERN, event->user_stack_size - given);
	blob_u64(out, used);
}

static void put_payload(const struct rec *rec, const struct rec_sample *sample, struct blob *out)
{
	const struct rec_event *event = &rec->events[rec->event];
	const uint64_t fields = rec_sample_type(event);

	if (fields & PERF_SAMPLE_READ)
		put_counts(rec, sample, out);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		blob_u64(out, sample->frame_count);
		for (size_t i = 0; i < sample->frame_count; i++)
			blob_u64(out, sample->frames[i]);
	}
	if (fields & PERF_SAMPLE_RAW) {
		blob_u32(out, 12);
		blob_fill(out, (uint8_t)PATTERN, 12);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		put_branches(rec, sample, out);
	if (fields & PERF_SAMPLE_REGS_USER)
		put_registers(sample, event->user_registers, sample->user_registers, out);
	if (fields & PERF_SAMPLE_STACK_USER)
		put_user_stack(event, sample, out);
	if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		blob_u64(out, PATTERN);
	put_pattern(out, fields, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		put_registers(sample, event->interrupt_registers, NULL, out);
	put_pattern(out, fields, PERF_SAMPLE_PHYS_ADDR);
	if (fields & PERF_SAMPLE_CGROUP)
		blob_u64(out, rec->cgroup);
	put_pattern(out, fields, PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
	if (fields & PERF_SAMPLE_AUX) {
		blob_u64(out, 16);
		blob_fill(out, (uint8_t)PATTERN, 16);
	}
}

uint64_t rec_add_sample(struct rec *rec, const struct rec_sample *sample)
{
	const uint16_t usual_mode =
		sample->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct blob *out = rec_begin(rec);

	put_identity(rec, sample, out);
	put_payload(rec, sample, out);
	if (sample->surplus_bytes >= 0)
		blob_fill(out, 0, (size_t)sample->surplus_bytes);
	else
		out->size -= (size_t)-sample->surplus_bytes;
	return rec_end(rec, PERF_RECORD_SAMPLE, sample->mode ?: usual_mode);
}

uint64_t rec_deferred_chain(struct rec *rec, const uint64_t *frames, size_t count)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, REC_COOKIE);
	blob_u64(out, count);
	for (size_t i = 0; i < count; i++)
		blob_u64(out, frames[i]);
	return rec_end(rec, RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER);
}
