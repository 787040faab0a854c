/* The recording's perf_event_attr entries, and which of them a record belongs to. */
#ifndef PERFVET_PERFDATA_EVENTS_H
#define PERFVET_PERFDATA_EVENTS_H

#include <glib.h>
#include <perfvet/recording.h>

#include "perfdata/cursor.h"
#include "perfdata/problems.h"

struct event {
	struct pv_event view;
	GByteArray *attr; /* this and its ids, as the recording has them */
	GByteArray *ids;
	uint64_t read_format;
	uint64_t first_id;
	uint64_t user_register_mask; /* a bit for each PERF_REG_* that samples carry */
	unsigned user_register_count;
	unsigned interrupt_register_count;
	bool sample_id_all;
	bool branch_counters; /* asked for by any member of its group */
};

struct events {
	GPtrArray *list; /* struct event */
	GHashTable *by_id;
	struct problems *problems;
};

void events_init(struct events *events, struct problems *problems);
void events_done(struct events *events);

/* An attr of any size: fields that it lacks are 0, and those that we do not know are ignored. */
int events_add(struct events *events, struct cursor attr, struct cursor ids);
int events_add_id(struct events *events, struct event *event, uint64_t id);

static inline struct event *events_at(const struct events *events, uint64_t index)
{
	return index < events->list->len ? g_ptr_array_index(events->list, index) : NULL;
}

static inline void totals_add(struct pv_totals *sum, const struct pv_totals *part)
{
	sum->samples += part->samples;
	sum->timed_samples += part->timed_samples;
	sum->kernel_samples += part->kernel_samples;
	sum->callchains += part->callchains;
	sum->stacks += part->stacks;
	sum->branch_entries += part->branch_entries;
	sum->flagged_entries += part->flagged_entries;
	sum->joins += part->joins;
}

/* NULL if no event has the id. */
struct event *events_find(const struct events *events, uint64_t id);

#endif
