/* Turns the packets of an ETMv4 or ETE source into steps of a walk. */
#ifndef PERFVET_CORESIGHT_ETM4_READER_H
#define PERFVET_CORESIGHT_ETM4_READER_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "coresight/etm_source.h"
#include "flow/walk.h"

enum etm4_reader_state {
	ETM4_READER_NEEDS_SYNC,
	ETM4_READER_NEEDS_INFO,
	ETM4_READER_RUNNING,
	ETM4_READER_GAVE_UP, /* the full decoder has the rest of the fragment */
};

struct etm4_reader {
	struct etm_source source;
	struct flow_walk walk;
	enum etm4_reader_state state;
	bool has_context;
	bool timestamps_valid;
	bool exception_pending; /* the next address is its return address */
	bool exception_is_at_target;
	uint32_t gave_up_index;
};

struct etm4_reader *etm4_reader_new(struct flow_verifier *verifier, const struct trace_unit *unit);
void etm4_reader_free(struct etm4_reader *reader);

void etm4_reader_begin(struct etm4_reader *reader, const struct fragment *fragment);
void etm4_reader_end(struct etm4_reader *reader);

/* OpenCSD's packet sink; `context` is the reader. */
ocsd_datapath_resp_t etm4_reader_take(const void *context, ocsd_datapath_op_t operation,
				      ocsd_trc_index_t index, const void *packet);

#endif
