/*
 * An Intel PT session in a recording: the event, its description, switch records and buffers.
 *
 *	AUTO(ipt_tracing) tracing = ipt_tracing_new(rec, .cpus = 2);
 *
 *	rec_map(rec, &file);
 *	ipt_tracing_switch(tracing, 1, REC_PID);
 *	ipt_tracing_run(tracing, &execution, 1000);
 *	ipt_tracing_flush(tracing);
 */
#ifndef PERFVET_BUILDER_IPT_TRACING_H
#define PERFVET_BUILDER_IPT_TRACING_H

#include "builder/ipt.h"

#define IPT_MAX_CPUS 4

enum ipt_switch_records {
	IPT_SWITCHES_CPU_WIDE,
	IPT_SWITCHES_OWN, /* what a user without privileges gets */
	IPT_SWITCHES_NONE,
};

struct ipt_tracing_options {
	struct ipt_options ipt;
	uint32_t cpus;
	enum ipt_switch_records switches;
	bool per_thread;
	bool snapshot;
	bool kernel; /* the event does not exclude it */
	const char *filter;
	uint64_t flipped_config; /* bits of the event's `config` to invert */
};

struct ipt_tracing {
	struct ipt *ipt; /* of the CPU that was switched last */
	uint64_t aux_flags; /* PERF_AUX_FLAG_* for the next flush; tests set it freely */

	/* The builder's own. */
	struct rec *rec;
	struct ipt_tracing_options options;
	struct ipt *cpus[IPT_MAX_CPUS];
	uint32_t pids[IPT_MAX_CPUS]; /* 0: idle */
	uint64_t aux_offsets[IPT_MAX_CPUS];
};

/* Adds the event and writes the first records, so any other events come before it. */
struct ipt_tracing *ipt_tracing_start(struct rec *rec, const struct ipt_tracing_options *options);
#define ipt_tracing_new(rec, ...) \
	ipt_tracing_start(rec, &(const struct ipt_tracing_options){ __VA_ARGS__ })
void ipt_tracing_free(struct ipt_tracing *tracing);
DEFINE_AUTO(ipt_tracing)

/* The CPU switches to the process. Both become the recording's current ones. */
void ipt_tracing_switch(struct ipt_tracing *tracing, uint32_t cpu, uint32_t pid);

/* On the current CPU. The trace comes after the records so far, and before later ones. */
void ipt_tracing_run(struct ipt_tracing *tracing, struct execution *execution, size_t steps);

/* Writes what each tracer holds as one run and one buffer. */
void ipt_tracing_flush(struct ipt_tracing *tracing);

/* For laying out buffers by hand. Returns the offset of the first byte of trace in the file. */
uint64_t ipt_tracing_write_buffer(struct ipt_tracing *tracing, uint64_t aux_offset,
				  const struct blob *trace);

#endif
