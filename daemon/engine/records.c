#include "engine/records.h"

#include "base/each.h"
#include "engine/run.h"

static void show(const struct examination *examination, const struct pv_record *view)
{
	for (size_t i = 0; i < examination->record_runs->len; i++) {
		struct pv_run *run = examination->record_runs->pdata[i];

		run->check->record(run, run->state, view);
	}
}

static void show_mapping(struct examination *examination, const struct space_change *change)
{
	const struct pv_mapping *mapping = &change->mapping;
	const struct pv_record view = {
		.kind = PV_RECORD_MAPPING,
		.misc = change->misc,
		.where = { .known = PV_AT_OFFSET | (mapping->pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U),
			   .pid = mapping->pid,
			   .part = change->part,
			   .offset = mapping->offset,
			   .mapping = mapping->image ? mapping : NULL },
		.time = examination->processes.timed ? mapping->time : 0,
		.mapping = mapping->image ? mapping : NULL,
		.data_mapping = change->data_path ? mapping : NULL,
		.data_path = change->data_path,
	};

	show(examination, &view);
}

static void show_run(struct examination *examination, const struct aux_run *run)
{
	const struct pv_record view = {
		.kind = PV_RECORD_AUX,
		.where = { .known = PV_AT_OFFSET | (run->cpu != PV_UNKNOWN_ID ? PV_AT_CPU : 0U),
			   .cpu = run->cpu,
			   .part = run->part,
			   .offset = run->record_offset },
		.time = run->time,
		.aux_size = run->size,
		.aux_flags = run->flags,
		/* perf inject keeps some AUX records of the trace that it has replaced. */
		.aux_missing =
			run->missing && examination->recording.trace_format != PV_FORMAT_NONE,
	};

	show(examination, &view);
}

void records_show_collected(struct examination *examination)
{
	const GArray *changes = examination->processes.changes;
	const GArray *runs = examination->trace.aux.runs;

	FOR_EACH_IN_ARRAY (const struct space_change, change, changes)
		if (change->kind != CHANGE_FORK && change->kind != CHANGE_EXEC)
			show_mapping(examination, change);
	for (size_t i = 0; i < runs->len; i++)
		show_run(examination, &g_array_index(runs, struct aux_run, i));
}

static enum pv_record_kind kind_of(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_LOST:
		return PV_RECORD_LOST;
	case PERF_RECORD_LOST_SAMPLES:
		return PV_RECORD_LOST_SAMPLES;
	case PERF_RECORD_THROTTLE:
		return PV_RECORD_THROTTLE;
	case PERF_RECORD_UNTHROTTLE:
		return PV_RECORD_UNTHROTTLE;
	default:
		return type == RECORD_AUXTRACE_ERROR ? PV_RECORD_AUX_ERROR : 0;
	}
}

/* The codes are those of perf's Intel PT decoder. Decoders for other machines have their own. */
static void read_decoder_error(const struct examination *examination, struct cursor *body,
			       struct pv_record *view)
{
	static const enum pv_decoder_error errors[] = {
		[3] = PV_DECODER_BAD_PACKET, [5] = PV_DECODER_NO_CODE,
		[6] = PV_DECODER_MISMATCH,   [7] = PV_DECODER_OVERFLOW,
		[8] = PV_DECODER_LOST_TRACE, [10] = PV_DECODER_MISMATCH,
	};
	uint32_t code;

	cursor_skip(body, 4);
	code = cursor_u32(body);
	if (examination->images.machines & MACHINE_X86 && code < G_N_ELEMENTS(errors))
		view->decoder_error = errors[code];

	view->where.cpu = cursor_u32(body);
	view->where.pid = cursor_u32(body);
	cursor_skip(body, 8);
	view->where.address = cursor_u64(body);
	view->where.known |= (view->where.cpu != PV_UNKNOWN_ID ? PV_AT_CPU : 0U) |
			     (view->where.pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U) |
			     (view->where.address ? PV_AT_ADDRESS : 0U);
}

void records_show(struct examination *examination, const struct record *record)
{
	struct pv_record view = { .kind = kind_of(record->type), .misc = record->misc };
	struct trailer trailer = { .pid = PV_UNKNOWN_ID,
				   .tid = PV_UNKNOWN_ID,
				   .cpu = PV_UNKNOWN_ID };
	struct cursor body = record->body;

	if (!view.kind)
		return;

	if (view.kind != PV_RECORD_AUX_ERROR)
		trailer = record_trailer(examination->perfdata, record);
	body.left -= trailer.size;
	view.where = record_location(record, &trailer);
	view.time = trailer.time;
	view.event = trailer.event ? &trailer.event->view : NULL;
	view.tid = trailer.tid;
	if (view.kind == PV_RECORD_AUX_ERROR)
		read_decoder_error(examination, &body, &view);
	if (view.kind == PV_RECORD_LOST)
		cursor_skip(&body, 8);
	if (view.kind == PV_RECORD_LOST || view.kind == PV_RECORD_LOST_SAMPLES)
		view.lost = cursor_u64(&body);
	if (view.kind == PV_RECORD_THROTTLE || view.kind == PV_RECORD_UNTHROTTLE) {
		view.time = cursor_u64(&body);
		cursor_skip(&body, 8);
		view.stream_id = cursor_u64(&body);
	}

	if (body.overrun)
		record_too_short(examination->perfdata, record);
	else
		show(examination, &view);
}
