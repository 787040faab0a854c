/* The hardware trace of one recording, whatever its format. This is all that the engine sees. */
#ifndef PERFVET_TRACE_TRACE_H
#define PERFVET_TRACE_TRACE_H

#include "trace/format.h"

struct trace {
	struct processes *processes;
	struct aux_buffers aux;
	const struct trace_format *format; /* NULL if the recording has no trace */
	const struct trace_decoder *decoder; /* NULL unless the format has one */
	void *decoder_state;
	uint32_t event_type; /* of the tracing event, if there is a decoder */
	uint64_t damaged_bytes; /* once it has been read or decoded */
};

void trace_init(struct trace *trace, struct processes *processes);
void trace_done(struct trace *trace);

/* Takes each record of the first pass, except for samples. */
int trace_absorb(struct trace *trace, const struct record *record);

/* Ends the first pass. It also sets the trace format of each event that is a tracer. */
int trace_end_first_pass(struct trace *trace);

static inline enum pv_trace_format trace_format_id(const struct trace *trace)
{
	return trace->format ? trace->format->id : PV_FORMAT_NONE;
}

/* If there is trace that nothing can decode, a sentence that says so; otherwise NULL. */
const char *trace_why_undecoded(const struct trace *trace);

/* Does nothing unless the format's records are samples. */
int trace_read_samples(struct trace *trace, const struct sample_observer *observer);

/* Does nothing unless the format has a decoder of control flow. */
int trace_decode(struct trace *trace, const struct trace_observer *observer,
		 struct trace_totals *ret_totals);

#endif
