#include "trace/trace.h"

#include "base/each.h"

void trace_init(struct trace *trace, struct processes *processes)
{
	*trace = (struct trace){ .processes = processes };
	aux_buffers_init(&trace->aux, processes);
}

void trace_done(struct trace *trace)
{
	if (trace->decoder)
		trace->decoder->close(trace->decoder_state);
	aux_buffers_done(&trace->aux);
}

static void detect_format(struct trace *trace, const struct record *record)
{
	struct cursor info = record->body;

	trace->format = trace_format_of_type(cursor_u32(&info));
	trace->decoder = trace->format->decoder;
	cursor_skip(&info, 4);
	if (trace->decoder)
		trace->decoder_state = trace->decoder->open(trace->processes, record->offset, info,
							    &trace->event_type);
}

int trace_absorb(struct trace *trace, const struct record *record)
{
	const struct trace_decoder *decoder = trace->decoder;
	const int r = aux_buffers_absorb(&trace->aux, record);

	if (!decoder && record->type == RECORD_AUXTRACE_INFO)
		detect_format(trace, record);
	if (r < 0 || !decoder)
		return r;
	return decoder->absorb(trace->decoder_state, record);
}

static enum pv_trace_format format_of_event(const struct trace *trace, const struct pv_event *event)
{
	const char *pmu = g_hash_table_lookup(trace->processes->perfdata->pmu_names,
					      GUINT_TO_POINTER(event->type));
	const enum pv_trace_format named = trace_format_named(event->name);

	if (trace->decoder && event->type == trace->event_type)
		return trace->format->id;
	return named != PV_FORMAT_NONE || !pmu ? named : trace_format_named(pmu);
}

int trace_end_first_pass(struct trace *trace)
{
	struct perfdata *perfdata = trace->processes->perfdata;
	const int r = aux_buffers_match(&trace->aux);

	if (r < 0)
		return r;

	FOR_EACH_POINTER (struct event, event, perfdata->events.list)
		event->view.trace_format = format_of_event(trace, &event->view);
	if (!trace->format && trace->aux.fragments->len) {
		trace->format = trace_format_of_type(0);
		problems_damage(&perfdata->problems, PV_DAMAGE_TRACE_METADATA, 0,
				fragment_at(&trace->aux, 0)->record_offset,
				"there is trace, but no record says what wrote it");
	}
	if (trace->decoder && trace->decoder->validate)
		trace->decoder->validate(trace->decoder_state, &trace->aux);
	return 0;
}

static bool samples_carry_trace(const struct events *events)
{
	FOR_EACH_POINTER (const struct event, event, events->list)
		if (event->view.sample_type & PERF_SAMPLE_AUX)
			return true;
	return false;
}

const char *trace_why_undecoded(const struct trace *trace)
{
	if (trace->format && samples_carry_trace(&trace->processes->perfdata->events))
		return "trace inside samples (--aux-sample) is not decoded, so it was not checked; "
		       "check the output of perf inject --itrace";
	if (!trace->format || !trace->aux.trace_bytes || trace->decoder)
		return NULL;
	return images_text(trace->processes->images,
			   "%s trace is not decoded, so it was not checked; check the output of "
			   "perf inject --itrace",
			   trace->format->name);
}

int trace_read_samples(struct trace *trace, const struct sample_observer *observer)
{
	if (!trace->decoder || !trace->decoder->read_samples)
		return 0;
	return trace->decoder->read_samples(trace->decoder_state, &trace->aux, observer,
					    &trace->damaged_bytes);
}

int trace_decode(struct trace *trace, const struct trace_observer *observer,
		 struct trace_totals *ret_totals)
{
	if (!trace->decoder || !trace->decoder->decode)
		return 0;

	const int r =
		trace->decoder->decode(trace->decoder_state, &trace->aux, observer, ret_totals);

	trace->damaged_bytes = ret_totals->damaged_bytes;
	return r;
}
