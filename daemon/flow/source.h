/* One tracer's stream: whose code it runs, what time it is, and where its results go. */
#ifndef PERFVET_FLOW_SOURCE_H
#define PERFVET_FLOW_SOURCE_H

#include "flow/verifier.h"
#include "trace/aux_buffers.h"

/* A range of addresses that the trace has reached. */
struct traced_range {
	struct address_range addresses;
	struct blocks *blocks; /* NULL unless it has code that the source can follow */
};

#define SOURCE_CACHED_RANGES 8

/* Where a source's bytes lie in their fragment, if they were interleaved with those of others. */
struct index_map {
	struct index_run {
		uint32_t from; /* an index that the format gives the walk, in rising order */
		uint32_t to;
	} * runs;
	size_t count;
};

struct flow_source {
	struct pv_trace_source view;
	struct flow_verifier *verifier;
	struct flow_rules rules;
	const struct fragment *fragment;
	const struct index_map *index_map; /* NULL if indexes are positions in the fragment */
	struct time_span time_span; /* in which the current trace was written */
	bool cpu_known; /* false in a thread's buffer, which any CPU may have written */

	uint32_t tid;
	bool guest; /* what runs is a guest or the like, whose code no mapping describes */
	struct viewpoint viewpoint;
	struct traced_range ranges[SOURCE_CACHED_RANGES];
	unsigned oldest_range;

	uint64_t instructions;
	uint64_t lost_branches; /* each stands for one instruction at least */
	uint64_t previous_time;
	bool clock_running;
	uint64_t progress_at_clock_stop;

	/* A format sets this: so much sound trace can come before a sync point. */
	uint64_t most_bytes_to_sync;
	bool excludes_kernel; /* so only damage leads to a kernel address */

	/* Since the last sync point. */
	GArray *unconfirmed; /* struct contradiction */
	uint64_t *unconfirmed_followed; /* branches, by the index of the image */
	bool unconfirmed_kernel;
	bool ran_unmapped;
	bool damaged;
	uint64_t skipped_bytes; /* a format adds those that it cannot decode */
};

void source_init(struct flow_source *source, struct flow_verifier *verifier,
		 const struct pv_trace_source *view, const struct flow_rules *rules);

/* Reports the end of the source and adds up its counts. */
void source_done(struct flow_source *source);

/* Starts afresh in `fragment`, with `tid` running. It may be PV_UNKNOWN_ID. Confirms nothing. */
void source_restart(struct flow_source *source, const struct fragment *fragment, uint32_t tid);

/* Follow it with source_set_thread(). */
void source_set_time_span(struct flow_source *source, struct time_span time_span);

/* Returns whether user addresses now belong to another address space. */
bool source_set_thread(struct flow_source *source, uint32_t tid);

/* Valid until the next call. */
const struct traced_range *source_range_at(struct flow_source *source, uint64_t address);

/* Counts traced branches towards whatever `mapping` maps, which may be nothing. */
void source_count_branches(struct flow_source *source, const struct pv_mapping *mapping,
			   uint64_t branches, bool compared);

uint32_t source_fragment_index(const struct flow_source *source, uint32_t index);
struct pv_location source_location(const struct flow_source *source, uint32_t index);
void source_report(struct flow_source *source, enum pv_trace_event_kind kind, uint32_t index);
void source_timestamp(struct flow_source *source, uint32_t index, uint64_t time);

/* perf forgets the time at a gap, and counts back from the next timestamp. */
void source_stop_clock(struct flow_source *source);

/*
 * Damaged trace contradicts any image and leads anywhere, and the damage often shows only some
 * bytes later. So what the trace says is held back until source_confirm() is called at the next
 * sync point. If a bad packet comes first, source_retract() drops it.
 */
void source_contradict(struct flow_source *source, struct contradiction *found);
void source_confirm(struct flow_source *source);
void source_retract(struct flow_source *source);

#endif
