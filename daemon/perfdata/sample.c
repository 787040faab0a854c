#include "perfdata/sample.h"

#include <inttypes.h>

static size_t count_bits(uint64_t bits)
{
	return bits ? (size_t)__builtin_popcountll(bits) : 0;
}

void sample_done(struct sample *sample)
{
	g_free(sample->frames);
	g_free(sample->branches);
	g_free(sample->joins);
}

void sample_reserve(struct sample *sample, size_t body_bytes)
{
	if (sample->frames && body_bytes <= sample->capacity_bytes)
		return;

	sample->capacity_bytes = 2 * body_bytes;
	sample->frames = g_renew(uint64_t, sample->frames, sample->capacity_bytes / 8 + 1);
	sample->branches = g_renew(struct pv_branch, sample->branches,
				   sample->capacity_bytes / BRANCH_ENTRY_BYTES + 1);
	sample->joins = g_renew(struct pv_join, sample->joins,
				sample->capacity_bytes / BRANCH_ENTRY_BYTES + 1);
}

/* All events keep the id in the same place, so the first one tells where that is. */
static struct event *event_of_sample(const struct perfdata *perfdata, struct cursor body,
				     uint64_t *ret_id)
{
	const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	struct event *first = events_at(&perfdata->events, 0);
	struct event *event;

	if (perfdata->events.list->len < 2 ||
	    !(first->view.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;

	if (!(first->view.sample_type & PERF_SAMPLE_IDENTIFIER))
		cursor_take(&body, count_bits(first->view.sample_type & before_id), 8);
	*ret_id = cursor_u64(&body);
	event = events_find(&perfdata->events, *ret_id);
	/* simpleperf does not list every id, and early pipes list none. */
	if (!event && (perfdata->android || g_hash_table_size(perfdata->events.by_id) == 0))
		return first;
	return event;
}

static inline void parse_identity(struct cursor *body, uint64_t fields, struct sample *sample)
{
	struct pv_sample *view = &sample->view;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		cursor_skip(body, 8);
	if (fields & PERF_SAMPLE_IP) {
		sample->layout.ip = body->at;
		view->ip = cursor_u64(body);
	}
	if (fields & PERF_SAMPLE_TID) {
		view->pid = cursor_u32(body);
		view->tid = cursor_u32(body);
	}
	if (fields & PERF_SAMPLE_TIME)
		view->time = cursor_u64(body);
	if (fields & PERF_SAMPLE_ADDR) {
		sample->layout.addr = body->at;
		view->addr = cursor_u64(body);
	}
	if (fields & PERF_SAMPLE_ID)
		cursor_skip(body, 8);
	if (fields & PERF_SAMPLE_STREAM_ID)
		cursor_skip(body, 8);
	if (fields & PERF_SAMPLE_CPU) {
		view->cpu = cursor_u32(body);
		cursor_skip(body, 4);
	}
	if (fields & PERF_SAMPLE_PERIOD) {
		sample->layout.period = body->at;
		view->period = cursor_u64(body);
	}
}

/* A group's times come before its members' values, and a lone counter's come after its value. */
static void parse_counts(struct cursor *body, uint64_t format, struct pv_sample *view)
{
	const bool group = format & PERF_FORMAT_GROUP;
	const uint64_t first_word = cursor_u64(body);
	const size_t extra_words = count_bits(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	const uint64_t enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(body) : 0;

	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) {
		view->time_enabled = enabled;
		view->time_running = cursor_u64(body);
	}

	struct cursor leader = *body;

	cursor_skip(&leader, group ? 8 : 0);
	view->counter_id = format & PERF_FORMAT_ID ? cursor_u64(&leader) : 0;
	cursor_take(body, group ? first_word : 1, 8 * (group + extra_words));
}

static void parse_callchain(struct cursor *body, struct sample *sample)
{
	const uint64_t count = cursor_u64(body);
	const uint8_t *bytes = cursor_take(body, count, 8);

	if (!bytes)
		return;

	if (body->big_endian == (BYTE_ORDER == BIG_ENDIAN))
		memcpy(sample->frames, bytes, 8 * count);
	else
		for (size_t i = 0; i < count; i++)
			sample->frames[i] = load_u64(bytes + 8 * i, body->big_endian);
	sample->view.frame_count = count;
	/* What follows this marker is a cookie, not an address. */
	if (count >= 2 && sample->frames[count - 2] == CONTEXT_USER_DEFERRED) {
		sample->view.frame_count -= 2;
		sample->deferral_cookie = sample->frames[count - 1];
		sample->view.user_frames_deferred = true;
	}
}

static void load_branches(const uint8_t *bytes, size_t count, bool big_endian,
			  struct pv_branch *branches)
{
	_Static_assert(sizeof(*branches) == BRANCH_ENTRY_BYTES, "an entry is three words");

	if (!big_endian && BYTE_ORDER == LITTLE_ENDIAN) {
		memcpy(branches, bytes, count * BRANCH_ENTRY_BYTES);
		return;
	}
	for (size_t i = 0; i < count; i++, bytes += BRANCH_ENTRY_BYTES) {
		const uint64_t word = load_u64(bytes + 16, big_endian);

		branches[i] = (struct pv_branch){
			load_u64(bytes, big_endian),
			load_u64(bytes + 8, big_endian),
			big_endian ? pv_branch_flags_from_big_endian(word) : word,
		};
	}
}

/* The numbers and widths of the vector and predicate registers come first, then their values. */
static void skip_simd_registers(struct cursor *body)
{
	uint64_t words = 0;

	for (int kind = 0; kind < 2; kind++) {
		const uint64_t count = cursor_u64(body);
		const uint64_t words_each = cursor_u64(body);

		/* Neither can reach this in a record that fits, and the product cannot wrap. */
		words += MIN(count, UINT16_MAX) * MIN(words_each, UINT16_MAX);
	}
	cursor_take(body, words, 8);
}

static void skip_registers(struct cursor *body, unsigned count)
{
	const uint64_t abi = cursor_u64(body);

	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_take(body, count, 8);
	if (abi & REGS_ABI_SIMD)
		skip_simd_registers(body);
}

static void parse_tail(struct cursor *body, struct sample *sample)
{
	const uint64_t fields = sample->event->view.sample_type;

	if (fields & PERF_SAMPLE_REGS_USER) {
		sample->layout.user_registers = body->at;
		skip_registers(body, sample->event->user_register_count);
	}
	if (fields & PERF_SAMPLE_STACK_USER) {
		sample->view.user_stack_size = cursor_u64(body);
		sample->layout.user_stack = cursor_take(body, sample->view.user_stack_size, 1);
		sample->view.user_stack_used = sample->view.user_stack_size ? cursor_u64(body) : 0;
		body->overrun |= sample->view.user_stack_used > sample->view.user_stack_size;
	}
	if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		cursor_skip(body, 8);
	cursor_take(body, count_bits(fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)), 8);
	if (fields & PERF_SAMPLE_REGS_INTR)
		skip_registers(body, sample->event->interrupt_register_count);
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		cursor_skip(body, 8);
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup_id = cursor_u64(body);
	cursor_take(body,
		    count_bits(fields & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)),
		    8);
	if (fields & PERF_SAMPLE_AUX)
		cursor_skip(body, cursor_u64(body));
}

static bool tail_fits(struct cursor body, struct sample *sample)
{
	parse_tail(&body, sample);
	return !body.overrun && body.left == 0;
}

static void parse_branch_stack(struct cursor *body, struct sample *sample)
{
	const struct event *event = sample->event;
	uint64_t count;

	sample->layout.branch_count = body->at;
	count = cursor_u64(body);
	/* When the PMU gave it no stack, the kernel leaves out the index that was asked for. */
	if ((event->view.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) &&
	    (count > 0 || !tail_fits(*body, sample)))
		cursor_skip(body, 8);

	sample->layout.branches = cursor_take(body, count, BRANCH_ENTRY_BYTES);
	if (!sample->layout.branches)
		return;

	load_branches(sample->layout.branches, count, body->big_endian, sample->branches);
	sample->view.branch_count = count;
	/* The PMU supplies counters only where it has them. */
	if (event->branch_counters && !tail_fits(*body, sample))
		sample->layout.branch_counters = cursor_take(body, count, 8);
}

static void parse_fields(struct cursor *body, struct sample *sample)
{
	const uint64_t fields = sample->event->view.sample_type;

	parse_identity(body, fields, sample);
	if (fields & PERF_SAMPLE_READ)
		parse_counts(body, sample->event->read_format, &sample->view);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample->layout.callchain = body->at;
		parse_callchain(body, sample);
	}
	if (fields & PERF_SAMPLE_RAW)
		cursor_skip(body, cursor_u32(body));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		parse_branch_stack(body, sample);
	sample->layout.tail = body->at;
	if (fields & ~(uint64_t)PERF_SAMPLE_IDENTIFIER & ~(PERF_SAMPLE_REGS_USER - UINT64_C(1)))
		parse_tail(body, sample);
}

static void reset(struct sample *sample, const struct record *record)
{
	struct pv_sample *view = &sample->view;
	const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	/* Member by member, which is much faster than clearing the whole structure. */
	view->event = &sample->event->view;
	view->offset = record->offset;
	view->part = record->part;
	view->mode = mode <= PV_MODE_GUEST_USER ? mode : PV_MODE_UNKNOWN;
	view->cpu = view->pid = view->tid = PV_UNKNOWN_ID;
	view->time = view->ip = view->addr = view->period = 0;
	view->time_enabled = view->time_running = view->counter_id = 0;
	view->frame_count = view->branch_count = 0;
	view->user_frames_deferred = false;
	view->user_stack_size = view->user_stack_used = 0;
	sample->cgroup_id = 0;
	view->frames = sample->frames;
	view->branches = sample->branches;
	view->joins = sample->joins;
	sample->layout = (struct sample_layout){ 0 };
}

static inline bool parse_body(const struct record *record, struct cursor *body,
			      struct sample *sample)
{
	reset(sample, record);
	parse_fields(body, sample);
	/* Fields newer than we are may account for any difference. */
	return !body->overrun &&
	       (body->left == 0 || (sample->event->view.sample_type & ~KNOWN_SAMPLE_BITS));
}

bool sample_try_parse(const struct perfdata *perfdata, const struct record *record,
		      struct sample *sample)
{
	struct cursor body = record->body;
	uint64_t id;

	sample->event = event_of_sample(perfdata, body, &id);
	return sample->event && parse_body(record, &body, sample);
}

bool sample_parse(struct perfdata *perfdata, const struct record *record, struct sample *sample)
{
	struct cursor body = record->body;
	uint64_t id = 0;

	sample->event = event_of_sample(perfdata, body, &id);
	if (!sample->event) {
		problems_damage(&perfdata->problems, PV_DAMAGE_SAMPLE, record->part, record->offset,
				"a sample has the id %" PRIu64 ", which belongs to no event", id);
		return false;
	}

	sample_reserve(sample, body.left);
	if (parse_body(record, &body, sample))
		return true;
	if (sample->event->view.sample_type & ~KNOWN_SAMPLE_BITS)
		return false;

	if (body.overrun)
		problems_damage(&perfdata->problems, PV_DAMAGE_SAMPLE, record->part, record->offset,
				"the fields that its event names overrun a sample of %zu bytes",
				record_size(record));
	else
		problems_damage(&perfdata->problems, PV_DAMAGE_SAMPLE, record->part, record->offset,
				"a sample has %zu bytes more than the fields that its event names",
				body.left);
	return false;
}
