/* Turns the packets of an ETMv4 or ETE source into steps of a walk. */
#ifndef PERFVET_CORESIGHT_VERIFIER_H
#define PERFVET_CORESIGHT_VERIFIER_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "coresight/walk.h"

enum verifier_state {
	VERIFIER_NEEDS_SYNC,
	VERIFIER_NEEDS_INFO,
	VERIFIER_RUNNING,
	VERIFIER_GAVE_UP, /* the full decoder has the rest of the fragment */
};

struct verifier {
	struct source source;
	struct walk walk;
	enum verifier_state state;
	bool has_context;
	bool timestamps_valid;
	bool exception_pending; /* the next address is its return address */
	bool exception_is_at_target;
	uint32_t gave_up_index;
};

struct verifier *verifier_new(struct session *session, const struct trace_unit *unit);
void verifier_free(struct verifier *verifier);

void verifier_begin(struct verifier *verifier, const struct fragment *fragment);
void verifier_end(struct verifier *verifier);

/* OpenCSD's packet sink; `context` is the verifier. */
ocsd_datapath_resp_t verifier_take(const void *context, ocsd_datapath_op_t operation,
				   ocsd_trc_index_t index, const void *packet);

#endif
