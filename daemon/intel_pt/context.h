/*
 * Whose code Intel PT is tracing, and what that code was at the time. The trace does not say, so
 * this looks up the side-band records by the trace's time. That time is always a little early. The
 * walk goes by it all the same, and a contradiction is set aside if the code may have changed
 * before the next time that the trace gives.
 */
#ifndef PERFVET_INTEL_PT_CONTEXT_H
#define PERFVET_INTEL_PT_CONTEXT_H

#include "flow/walk.h"
#include "intel_pt/session.h"

struct ipt_context {
	const struct ipt_session *session;
	struct flow_walk *walk;
	bool stale; /* call ipt_context_apply() before giving the walk its next address */

	bool guest;
	bool long_mode;
	bool time_known;
	bool clock_broken; /* it was 0 or ran backwards, so it is not used any more */
	uint64_t time;
	uint64_t valid_from; /* nothing has to be looked up again between these times */
	uint64_t valid_until;
	size_t dated; /* how many of the source's unconfirmed contradictions have an end time */

	const char *why_unfollowed; /* a sentence, if some of the trace could not be followed */
};

void ipt_context_init(struct ipt_context *context, const struct ipt_session *session,
		      struct flow_walk *walk);

/* The time stamp counter has reached `tsc`. */
void ipt_context_set_time(struct ipt_context *context, uint64_t tsc);
void ipt_context_break_clock(struct ipt_context *context);

/* What the walk has contradicted so far happened before the counter reached `tsc`. 0 is unknown. */
void ipt_context_date(struct ipt_context *context, uint64_t tsc);

void ipt_context_set_mode(struct ipt_context *context, bool guest, bool long_mode);
void ipt_context_apply(struct ipt_context *context);

#endif
