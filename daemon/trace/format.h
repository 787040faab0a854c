/*
 * What the decoder of a trace format provides. A new format gets a folder of its own, defines a
 * struct trace_decoder there, and names it in the table in formats.c.
 */
#ifndef PERFVET_TRACE_FORMAT_H
#define PERFVET_TRACE_FORMAT_H

#include "trace/aux_buffers.h"
#include "trace/observer.h"

struct trace_decoder {
	/*
	 * Reads `info`, the body of the AUXTRACE_INFO record after its type, and returns the
	 * decoder's state. The output is the perf_event_attr.type of the tracing event.
	 */
	void *(*open)(struct processes *processes, uint64_t info_offset, struct cursor info,
		      uint32_t *ret_event_type);
	void (*close)(void *state);

	/* Sees each later record of the first pass, except for samples. */
	int (*absorb)(void *state, const struct record *record);

	/* Optional. Runs after the first pass, and reports metadata that does not fit as damage. */
	void (*validate)(void *state, const struct aux_buffers *aux);

	/* Tells the observer what the trace holds, and adds to each image's counts of addresses. */
	int (*decode)(void *state, const struct aux_buffers *aux,
		      const struct trace_observer *observer, struct trace_totals *ret_totals);

	/* A format whose records are samples has this in place of decode(). */
	int (*read_samples)(void *state, const struct aux_buffers *aux,
			    const struct sample_observer *observer, uint64_t *ret_damaged_bytes);
};

extern const struct trace_decoder coresight_decoder;
extern const struct trace_decoder spe_decoder;
extern const struct trace_decoder intel_pt_decoder;

struct trace_format {
	enum pv_trace_format id;
	const char *name; /* as it reads before the word "trace" */
	uint32_t auxtrace_type; /* in the AUXTRACE_INFO record */
	const char *pmu_prefixes[2]; /* what the names of its PMUs and events start with */
	const struct trace_decoder *decoder; /* NULL if perfvet cannot decode it */
};

/* A type that is not in the table gives a format with the id PV_FORMAT_OTHER. */
const struct trace_format *trace_format_of_type(uint32_t auxtrace_type);

/* `name` is that of a PMU or an event. PV_FORMAT_NONE if it is no tracer's. */
enum pv_trace_format trace_format_named(const char *name);

#endif
