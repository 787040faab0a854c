/* SAMPLE records. */
#ifndef PERFVET_PERFDATA_SAMPLE_H
#define PERFVET_PERFDATA_SAMPLE_H

#include <perfvet/sample.h>

#include "perfdata/record.h"

/* Where fields lie in the record's bytes, for reading or rewriting them; NULL if it has none. */
struct sample_layout {
	const uint8_t *ip;
	const uint8_t *addr;
	const uint8_t *branch_count;
	const uint8_t *branches;
	const uint8_t *branch_counters;
	const uint8_t *user_registers; /* the ABI word, then those of the event's mask */
	const uint8_t *user_stack;
	const uint8_t *period;
	const uint8_t *callchain; /* its count */
	const uint8_t *tail; /* whatever follows the place of the branch stack; never NULL */
};

/* Reused from one record to the next. Zeroed, it is ready. */
struct sample {
	struct pv_sample view; /* its traits, mapping and joins are left to the engine */
	struct event *event;
	uint64_t cgroup_id; /* 0 without perf record --all-cgroups */
	uint64_t deferral_cookie; /* with `user_frames_deferred`: of the record that has them */
	struct sample_layout layout;
	size_t capacity_bytes; /* of a record whose frames and branches the arrays can hold */
	uint64_t *frames;
	struct pv_branch *branches;
	struct pv_join *joins;
};

void sample_done(struct sample *sample);

/* Makes the arrays large enough for all that so many bytes of records can hold. */
void sample_reserve(struct sample *sample, size_t body_bytes);

/* Returns false, and reports damage, if the record cannot be what its event says. */
bool sample_parse(struct perfdata *perfdata, const struct record *record, struct sample *sample);

/*
 * The same with no effects, for any thread. The caller lends the three arrays, each with room for
 * as many entries as the record's bytes could hold, and one more.
 */
bool sample_try_parse(const struct perfdata *perfdata, const struct record *record,
		      struct sample *sample);

#endif
