/* Turns the packets of an ETMv4 or ETE source into steps of a walk. */
#ifndef PERFVET_CORESIGHT_ETM4_READER_H
#define PERFVET_CORESIGHT_ETM4_READER_H

#include "coresight/etm4_parser.h"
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
	uint32_t gave_up_index; /* in the fragment */
	struct etm4_history history;
};

struct etm4_reader *etm4_reader_new(struct flow_verifier *verifier, const struct trace_unit *unit);
void etm4_reader_free(struct etm4_reader *reader);

void etm4_reader_begin(struct etm4_reader *reader, const struct fragment *fragment);
void etm4_reader_end(struct etm4_reader *reader);

/*
 * Indexes count from `bytes`, and ETM4_LONGEST_PACKET zeros must follow them. Returns how many it
 * used. The rest, fewer than ETM4_LONGEST_PACKET, are the start of a packet.
 */
size_t etm4_reader_feed(struct etm4_reader *reader, const uint8_t *bytes, size_t size);

#endif
