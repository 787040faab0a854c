/*
 * Parses the ETMv4 and ETE packets that the walk models. OpenCSD can do that too, but takes twice
 * as long as the walk itself, and cannot be used from several threads.
 */
#ifndef PERFVET_CORESIGHT_ETM4_PARSER_H
#define PERFVET_CORESIGHT_ETM4_PARSER_H

#include "coresight/units.h"

/* Parsing may read this many bytes, whatever the packet. */
#define ETM4_LONGEST_PACKET 40
#define ETM4_SYNC_BYTES 12

extern const uint8_t etm4_sync[ETM4_SYNC_BYTES];

/* The many types of packet, by what they mean for following the code. */
enum packet_class {
	PACKET_IRRELEVANT,
	PACKET_ADDRESS, /* with or without a context */
	PACKET_CONTEXT,
	PACKET_EXCEPTION,
	PACKET_SYNC,
	PACKET_INFO,
	PACKET_INFO_IN_TRANSACTION,
	PACKET_TRACE_ON,
	PACKET_TIMESTAMP,
	PACKET_TIMESTAMP_MARKER,
	PACKET_OVERFLOW,
	PACKET_DISCARD,
	PACKET_UNMODELLED, /* left to the full decoder */
	PACKET_BAD,
};

/* What packets are compressed against. A Trace Info packet zeroes it. */
struct etm4_history {
	uint64_t addresses[3]; /* newest first */
	uint64_t time;
};

struct etm4_context {
	bool updated;
	bool aarch64;
	bool has_vmid;
	bool has_context_id;
	unsigned exception_level;
	uint32_t vmid;
	uint32_t context_id;
};

struct etm4_packet {
	enum packet_class class;
	unsigned size;
	bool exception_is_at_target; /* its address is also the target of the branch before */
	struct etm4_context context;
	struct etm4_history history; /* after it. An address packet's address is the newest */
};

/* `bytes` does not start with atoms. */
void etm4_parse(const struct trace_unit *unit, const struct etm4_history *history,
		const uint8_t *bytes, struct etm4_packet *ret);

static inline void etm4_history_push(struct etm4_history *history, uint64_t address)
{
	history->addresses[2] = history->addresses[1];
	history->addresses[1] = history->addresses[0];
	history->addresses[0] = address;
}

#define ETM4_FIRST_ATOMS_HEADER 0xc0
#define ETM4_SHORT_ADDRESS_HEADER 0x95

struct etm4_atoms {
	uint32_t bits; /* the oldest is in bit 0, with 1 for E */
	uint32_t count;
};

/* By the header, less ETM4_FIRST_ATOMS_HEADER. */
extern const struct etm4_atoms etm4_atoms[64];

/* `shift` is 2 for instructions of four bytes and 1 for Thumb. Sets the size of the packet. */
static inline uint64_t etm4_short_address(const uint8_t *bytes, unsigned shift, uint64_t last,
					  unsigned *ret_size)
{
	const unsigned more = bytes[1] >> 7;
	const uint64_t mask = (UINT64_C(1) << (7 + 8 * more + shift)) - 1;

	*ret_size = 2 + more;
	return (last & ~mask) | (((bytes[1] & 0x7fU) | (unsigned)bytes[2] << 7) << shift & mask);
}

#endif
