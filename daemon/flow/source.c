#include "flow/source.h"

#include "base/each.h"
#include "base/search.h"

#define MAX_UNCONFIRMED 4096

static bool excludes_kernel(const struct processes *processes, enum pv_trace_format format)
{
	bool excluded = false;

	FOR_EACH_POINTER (const struct event, event, processes->perfdata->events.list) {
		if (event->view.trace_format == format && !event->view.exclude_kernel)
			return false;
		excluded |= event->view.trace_format == format;
	}
	return excluded;
}

void source_init(struct flow_source *source, struct flow_verifier *verifier,
		 const struct pv_trace_source *view, const struct flow_rules *rules)
{
	*source = (struct flow_source){
		.view = *view,
		.verifier = verifier,
		.rules = *rules,
		.unconfirmed = g_array_new(false, false, sizeof(struct contradiction)),
		.unconfirmed_followed = g_new0(uint64_t, verifier->image_count + 1),
		.excludes_kernel = excludes_kernel(verifier->processes, view->format),
	};
}

void source_done(struct flow_source *source)
{
	source_confirm(source);
	g_array_unref(source->unconfirmed);
	g_free(source->unconfirmed_followed);
	source->verifier->totals->instructions += source->instructions;
	source->verifier->totals->branches += source->view.branches;
	if (source->fragment)
		source_report(source, PV_TRACE_SOURCE_END, 0);
}

static void forget_ranges(struct flow_source *source)
{
	for (size_t i = 0; i < SOURCE_CACHED_RANGES; i++)
		source->ranges[i].addresses.size = 0;
}

bool source_set_thread(struct flow_source *source, uint32_t tid)
{
	const struct processes *processes = source->verifier->processes;
	const struct space *space_before = source->viewpoint.user;

	source->tid = tid;
	source->viewpoint = processes_thread_viewpoint(processes, tid, source->time_span.to_time);
	if (source->viewpoint.user == space_before)
		return false;

	forget_ranges(source);
	return true;
}

void source_set_time_span(struct flow_source *source, struct time_span time_span)
{
	source->time_span = time_span;
	forget_ranges(source);
}

void source_restart(struct flow_source *source, const struct fragment *fragment, uint32_t tid)
{
	source->fragment = fragment;
	source->time_span = fragment->time_span;
	source->guest = false;
	source->previous_time = 0;
	source_set_thread(source, tid);
	forget_ranges(source);
	source_stop_clock(source);
}

static void find_range(const struct flow_source *source, uint64_t address,
		       struct address_range *ret)
{
	const struct processes *processes = source->verifier->processes;
	struct viewpoint final;
	struct address_range later;

	address_range_find(processes, &source->viewpoint, address, false, ret);
	if (ret->mapping || source->viewpoint.time == TIME_FINAL)
		return;

	/* A sink that CPUs share keeps filling after the AUX record, so try later mappings. */
	final = processes_viewpoint(processes, source->viewpoint.pid, TIME_FINAL);
	address_range_find(processes, &final, address, false, &later);

	const uint64_t before = MIN(address - ret->start, address - later.start);
	const uint64_t after =
		MIN(ret->size - (address - ret->start), later.size - (address - later.start));

	*ret = later;
	ret->start = address - before;
	ret->size = before + after;
}

const struct traced_range *source_range_at(struct flow_source *source, uint64_t address)
{
	static const struct traced_range guests = { .addresses.size = UINT64_MAX };
	struct traced_range *traced;

	if (source->guest)
		return &guests;
	for (size_t i = 0; i < SOURCE_CACHED_RANGES; i++)
		if (address_range_holds(&source->ranges[i].addresses, address))
			return &source->ranges[i];

	traced = &source->ranges[source->oldest_range++ % SOURCE_CACHED_RANGES];
	find_range(source, address, &traced->addresses);

	traced->blocks = NULL;
	if (traced->addresses.has_code &&
	    traced->addresses.window.image->file->isa == source->rules.isa) {
		traced->blocks =
			flow_verifier_blocks(source->verifier, &traced->addresses, &source->rules);
		blocks_set_time_span(traced->blocks, source->time_span);
	}
	return traced;
}

void source_count_branches(struct flow_source *source, const struct pv_mapping *mapping,
			   uint64_t branches, bool compared)
{
	if (!mapping) {
		source->verifier->totals->unmapped_branches += branches;
		source->ran_unmapped |= branches > 0;
		return;
	}
	g_assert(mapping->image->index < source->verifier->image_count);
	source->verifier->counts[mapping->image->index].all += branches;
	source->verifier->counts[mapping->image->index].followed += compared ? branches : 0;
	source->unconfirmed_followed[mapping->image->index] += compared ? branches : 0;
}

uint32_t source_fragment_index(const struct flow_source *source, uint32_t index)
{
	const struct index_map *map = source->index_map;
	const size_t after = map ? PARTITION_POINT(i, map->count, map->runs[i].from <= index) : 0;

	return after ? map->runs[after - 1].to + (index - map->runs[after - 1].from) : index;
}

struct pv_location source_location(const struct flow_source *source, uint32_t index)
{
	const struct fragment *fragment = source->fragment;

	return (struct pv_location){
		.known = PV_AT_OFFSET | PV_AT_TRACE | (source->cpu_known ? PV_AT_CPU : 0U) |
			 (source->viewpoint.pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U),
		.cpu = source->view.cpu,
		.pid = source->viewpoint.pid,
		.trace_id = source->view.trace_id,
		.part = fragment->part,
		.offset = fragment->record_offset,
		.idx = fragment->stream_offset + source_fragment_index(source, index),
	};
}

void source_report(struct flow_source *source, enum pv_trace_event_kind kind, uint32_t index)
{
	const struct trace_observer *observer = source->verifier->observer;
	const struct pv_trace_event event = { .kind = kind,
					      .source = &source->view,
					      .where = source_location(source, index) };

	observer->event(observer->context, &event);
}

void source_timestamp(struct flow_source *source, uint32_t index, uint64_t time)
{
	const struct trace_observer *observer = source->verifier->observer;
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

void source_stop_clock(struct flow_source *source)
{
	source->clock_running = false;
	source->progress_at_clock_stop = source->instructions + source->lost_branches;
}

void source_contradict(struct flow_source *source, struct contradiction *found)
{
	const struct processes *processes = source->verifier->processes;

	found->undecided =
		processes_code_changed(processes, found->where.pid, found->where.mapping,
				       found->where.address, source->time_span.from_time) ||
		(!image_is_kernel_code(image_of(found->where.mapping)) &&
		 threads_number_reused(&processes->threads, source->tid, source->time_span));
	if (source->unconfirmed->len == MAX_UNCONFIRMED)
		source_confirm(source);
	g_array_append_val(source->unconfirmed, *found);
}

static void drop_contradictions(struct flow_source *source)
{
	FOR_EACH_IN_ARRAY (const struct contradiction, found, source->unconfirmed)
		g_free(found->stretch);
	g_array_set_size(source->unconfirmed, 0);
}

static void confirm_counts(struct flow_source *source)
{
	struct flow_verifier *verifier = source->verifier;

	if (source->damaged || source->skipped_bytes > source->most_bytes_to_sync)
		verifier->totals->damaged_bytes += source->skipped_bytes;
	source->view.in_kernel |= source->unconfirmed_kernel && !source->excludes_kernel;
	memset(source->unconfirmed_followed, 0, verifier->image_count * sizeof(uint64_t));
	source->unconfirmed_kernel = source->ran_unmapped = source->damaged = false;
	source->skipped_bytes = 0;
}

void source_confirm(struct flow_source *source)
{
	confirm_counts(source);
	if (source->verifier->scout) {
		source->verifier->gave_up |= source->unconfirmed->len > 0;
		drop_contradictions(source);
		return;
	}

	source->verifier->evidence.interval++;
	FOR_EACH_IN_ARRAY (const struct contradiction, found, source->unconfirmed)
		evidence_add_contradiction(&source->verifier->evidence, found);
	g_array_set_size(source->unconfirmed, 0);
}

void source_retract(struct flow_source *source)
{
	struct flow_verifier *verifier = source->verifier;

	drop_contradictions(source);
	for (size_t i = 0; i < verifier->image_count; i++) {
		verifier->counts[i].followed -= source->unconfirmed_followed[i];
		source->unconfirmed_followed[i] = 0;
	}
	source->unconfirmed_kernel = false;
	source->damaged = verifier->saw_damage = true;
}
