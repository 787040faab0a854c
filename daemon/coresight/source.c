#include "coresight/source.h"

#define MAX_UNCONFIRMED 4096

static unsigned hash_blocks(const void *key)
{
	return g_direct_hash(((const struct blocks *)key)->window.range);
}

static int blocks_equal(const void *left, const void *right)
{
	const struct blocks *a = left;
	const struct blocks *b = right;

	return a->window.image == b->window.image && a->window.range == b->window.range &&
	       a->waits_take_atoms == b->waits_take_atoms && a->return_stack == b->return_stack;
}

void session_init(struct session *session, struct processes *processes,
		  const struct trace_observer *observer, struct trace_totals *totals)
{
	*session = (struct session){
		.processes = processes,
		.observer = observer,
		.totals = totals,
		.blocks_by_code = g_hash_table_new_full(hash_blocks, blocks_equal,
							(GDestroyNotify)blocks_free, NULL),
	};
	evidence_init(&session->evidence, processes->images);
}

void session_done(struct session *session)
{
	evidence_done(&session->evidence);
	g_hash_table_unref(session->blocks_by_code);
}

void source_init(struct source *source, struct session *session, const struct trace_unit *unit)
{
	*source = (struct source){
		.view = { .cpu = unit->cpu,
			  .trace_id = unit->id,
			  .timestamps_on = unit->timestamps_on,
			  .timestamp_bits = unit->timestamp_bits },
		.session = session,
		.unit = unit,
		.unconfirmed = g_array_new(false, false, sizeof(struct contradiction)),
	};
}

void source_done(struct source *source)
{
	source_confirm(source);
	g_array_unref(source->unconfirmed);
	source->session->totals->instructions += source->instructions;
	source->session->totals->branches += source->view.branches;
	if (source->fragment)
		source_report(source, PV_TRACE_SOURCE_END, 0);
}

static void set_thread(struct source *source, uint32_t tid)
{
	const struct processes *processes = source->session->processes;

	source->tid = tid;
	source->viewpoint = processes_viewpoint(processes, processes_pid_of(processes, tid),
						source->fragment->period.to_time);
}

static void forget_grounds(struct source *source)
{
	for (size_t i = 0; i < SOURCE_REMEMBERED_GROUNDS; i++)
		source->grounds[i].area.size = 0;
}

/* A CPU runs any thread, so its buffer names one only if there is no choice. */
static uint32_t thread_by_default(const struct source *source)
{
	GHashTable *spaces = source->session->processes->spaces_by_pid;
	GHashTableIter iterator;
	void *pid;

	if (source->fragment->cpu == PV_UNKNOWN_ID)
		return source->fragment->tid;
	if (source->unit->thread_field != THREAD_NOT_TRACED)
		return PV_UNKNOWN_ID;

	g_hash_table_iter_init(&iterator, spaces);
	if (g_hash_table_size(spaces) == 1 && g_hash_table_iter_next(&iterator, &pid, NULL))
		return GPOINTER_TO_UINT(pid);
	return PV_UNKNOWN_ID;
}

void source_restart(struct source *source, const struct fragment *fragment)
{
	source_confirm(source);
	source->fragment = fragment;
	source->guest = false;
	source->previous_time = 0;
	set_thread(source, thread_by_default(source));
	source->view.thread_ids_missing |=
		source->tid == PV_UNKNOWN_ID && unit_is_etm4(source->unit) &&
		source->unit->thread_field == THREAD_NOT_TRACED &&
		g_hash_table_size(source->session->processes->spaces_by_pid) > 1;
	forget_grounds(source);
	source_stop_clock(source);
}

bool source_set_context(struct source *source, const uint32_t *tid, unsigned exception_level)
{
	const struct space *space_before = source->viewpoint.user;
	const bool guest = source->unit->el1_is_guest && exception_level == 1;

	if (tid) {
		source_stop_clock(source);
		/* A kernel built without PID_IN_CONTEXTIDR leaves 0 there. */
		if (*tid != source->tid)
			set_thread(source, *tid ? *tid : source->fragment->tid);
	}
	if (guest == source->guest && source->viewpoint.user == space_before)
		return false;

	source->guest = guest;
	forget_grounds(source);
	return true;
}

static struct blocks *blocks_for(const struct source *source, const struct code_window *window)
{
	GHashTable *known = source->session->blocks_by_code;
	const struct blocks wanted = { .window = *window,
				       .waits_take_atoms = source->unit->waits_take_atoms,
				       .return_stack = source->unit->return_stack };
	struct blocks *blocks = g_hash_table_lookup(known, &wanted);

	if (!blocks) {
		blocks = blocks_new(window, wanted.waits_take_atoms, wanted.return_stack);
		g_hash_table_add(known, blocks);
	}
	blocks_set_period(blocks, source->fragment->period);
	return blocks;
}

static void find_area(const struct source *source, uint64_t address, struct address_range *ret)
{
	const struct processes *processes = source->session->processes;
	struct viewpoint final;
	struct address_range later;

	address_range_find(processes, &source->viewpoint, address, false, ret);
	if (ret->mapping || source->viewpoint.time == TIME_FINAL)
		return;

	/* A shared sink goes on filling after the run that is said to end it. */
	final = processes_viewpoint(processes, source->viewpoint.pid, TIME_FINAL);
	address_range_find(processes, &final, address, false, &later);

	const uint64_t before = MIN(address - ret->start, address - later.start);
	const uint64_t after =
		MIN(ret->size - (address - ret->start), later.size - (address - later.start));

	*ret = later;
	ret->start = address - before;
	ret->size = before + after;
}

const struct ground *source_ground(struct source *source, uint64_t address)
{
	static const struct ground guests = { .area.size = UINT64_MAX };
	struct ground *ground;

	if (source->guest)
		return &guests;
	for (size_t i = 0; i < SOURCE_REMEMBERED_GROUNDS; i++)
		if (address_range_holds(&source->grounds[i].area, address))
			return &source->grounds[i];

	ground = &source->grounds[source->oldest_ground++ % SOURCE_REMEMBERED_GROUNDS];
	find_area(source, address, &ground->area);

	ground->blocks = ground->area.has_code && ground->area.window.image->file->isa == ISA_A64
				 ? blocks_for(source, &ground->area.window)
				 : NULL;
	return ground;
}

void source_credit(struct source *source, const struct pv_mapping *mapping, uint64_t branches,
		   bool compared)
{
	if (!mapping) {
		source->session->totals->unmapped_branches += branches;
		return;
	}
	image_of(mapping)->view.addresses += branches;
	if (compared)
		image_of(mapping)->followed_trace_branches += branches;
}

struct pv_location source_location(const struct source *source, uint32_t index)
{
	const struct fragment *fragment = source->fragment;
	const bool cpu_known = !fragment->raw || fragment->cpu != PV_UNKNOWN_ID;

	return (struct pv_location){
		.known = PV_AT_OFFSET | PV_AT_TRACE | (cpu_known ? PV_AT_CPU : 0U) |
			 (source->viewpoint.pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U),
		.cpu = source->unit->cpu,
		.pid = source->viewpoint.pid,
		.trace_id = source->unit->id,
		.part = fragment->part,
		.offset = fragment->record_offset,
		.idx = fragment->stream_offset + index,
	};
}

void source_report(struct source *source, enum pv_trace_event_kind kind, uint32_t index)
{
	const struct trace_observer *observer = source->session->observer;
	const struct pv_trace_event event = { .kind = kind,
					      .source = &source->view,
					      .where = source_location(source, index) };

	observer->event(observer->context, &event);
}

void source_timestamp(struct source *source, uint32_t index, uint64_t time)
{
	const struct trace_observer *observer = source->session->observer;
	const struct pv_trace_event event = {
		.kind = PV_TRACE_TIMESTAMP,
		.source = &source->view,
		.where = source_location(source, index),
		.time = time,
		.previous_time = source->previous_time,
		.first = !source->clock_running,
		.instructions_before = source->instructions + source->lost_branches -
				       source->progress_at_clock_stop,
	};

	source->view.timestamps++;
	observer->event(observer->context, &event);
	source->previous_time = time;
	source->clock_running = true;
	if (time == 0)
		source_stop_clock(source);
}

void source_stop_clock(struct source *source)
{
	source->clock_running = false;
	source->progress_at_clock_stop = source->instructions + source->lost_branches;
}

void source_contradict(struct source *source, struct contradiction *found)
{
	found->undecided = processes_code_changed(source->session->processes, found->where.pid,
						  found->where.mapping, found->where.address,
						  source->fragment->period.from_time);
	if (source->unconfirmed->len == MAX_UNCONFIRMED)
		source_confirm(source);
	g_array_append_val(source->unconfirmed, *found);
}

void source_confirm(struct source *source)
{
	for (size_t i = 0; i < source->unconfirmed->len; i++)
		evidence_add_contradiction(
			&source->session->evidence,
			&g_array_index(source->unconfirmed, struct contradiction, i));
	g_array_set_size(source->unconfirmed, 0);
}

void source_retract(struct source *source)
{
	for (size_t i = 0; i < source->unconfirmed->len; i++)
		g_free(g_array_index(source->unconfirmed, struct contradiction, i).stretch);
	g_array_set_size(source->unconfirmed, 0);
}
