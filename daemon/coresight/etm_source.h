/* The source of trace that one trace unit is, and how its packets say which thread runs. */
#ifndef PERFVET_CORESIGHT_ETM_SOURCE_H
#define PERFVET_CORESIGHT_ETM_SOURCE_H

#include "coresight/units.h"
#include "flow/source.h"

/* What the trace has last said of the running thread, since the source was restarted. */
enum context_id {
	CONTEXT_ID_NONE,
	CONTEXT_ID_ZERO,
	CONTEXT_ID_THREAD,
};

struct etm_source {
	struct flow_source flow;
	const struct trace_unit *unit;
	enum context_id context_id;
};

void etm_source_init(struct etm_source *source, struct flow_verifier *verifier,
		     const struct trace_unit *unit);

/* Call this at the start of a fragment and at each barrier in it. No state carries over. */
void etm_source_restart(struct etm_source *source, const struct fragment *fragment);

/* Returns whether addresses now mean other code. An ID that the packet lacks is NULL. */
bool etm_source_set_context(struct etm_source *source, const uint32_t *vmid,
			    const uint32_t *context_id, unsigned exception_level);

#endif
