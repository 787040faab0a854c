/* One tracer's stream: whose code it runs, what time it is, and where its results go. */
#ifndef PERFVET_CORESIGHT_SOURCE_H
#define PERFVET_CORESIGHT_SOURCE_H

#include "coresight/evidence.h"
#include "coresight/units.h"

/* What all sources of a recording share. */
struct session {
	struct processes *processes;
	const struct trace_observer *observer;
	struct trace_totals *totals;
	struct evidence evidence;
	GHashTable *blocks_by_code;
};

void session_init(struct session *session, struct processes *processes,
		  const struct trace_observer *observer, struct trace_totals *totals);
void session_done(struct session *session);

struct ground {
	struct address_range area;
	struct blocks *blocks; /* NULL unless it has A64 code */
};

#define SOURCE_REMEMBERED_GROUNDS 8

struct source {
	struct pv_trace_source view;
	struct session *session;
	const struct trace_unit *unit;
	const struct fragment *fragment;

	uint32_t tid;
	bool guest;
	struct viewpoint viewpoint;
	struct ground grounds[SOURCE_REMEMBERED_GROUNDS];
	unsigned oldest_ground;

	uint64_t instructions;
	uint64_t lost_branches; /* each stands for one instruction at least */
	uint64_t previous_time;
	bool clock_running;
	uint64_t progress_at_clock_stop;

	GArray *unconfirmed; /* struct contradiction */
};

void source_init(struct source *source, struct session *session, const struct trace_unit *unit);

/* Reports the end of the source and adds up its counts. */
void source_done(struct source *source);

/* At the start of a fragment, or at a barrier in it: nothing carries over. */
void source_restart(struct source *source, const struct fragment *fragment);

/* Returns whether addresses now mean other code. `tid` is NULL if the context does not give one. */
bool source_set_context(struct source *source, const uint32_t *tid, unsigned exception_level);

/* Valid until the next call. */
const struct ground *source_ground(struct source *source, uint64_t address);

/* Counts traced branches towards whatever `mapping` maps, which may be nothing. */
void source_credit(struct source *source, const struct pv_mapping *mapping, uint64_t branches,
		   bool compared);

struct pv_location source_location(const struct source *source, uint32_t index);
void source_report(struct source *source, enum pv_trace_event_kind kind, uint32_t index);
void source_timestamp(struct source *source, uint32_t index, uint64_t time);

/* perf forgets the time at a gap, and counts back from the next timestamp. */
void source_stop_clock(struct source *source);

/*
 * Damaged trace contradicts any image, and often shows as damaged only some bytes later. So a
 * contradiction waits for source_confirm(), at the next point of sync; source_retract() drops it.
 */
void source_contradict(struct source *source, struct contradiction *found);
void source_confirm(struct source *source);
void source_retract(struct source *source);

#endif
