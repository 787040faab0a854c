/* Arm SPE's packets into records. The stream has no framing, and may arrive in any chunks. */
#ifndef PERFVET_SPE_PACKETS_H
#define PERFVET_SPE_PACKETS_H

#include "perfdata/cursor.h"

/* The longest packet is an alignment packet. A longer chunk always lets the parser move on. */
#define SPE_LONGEST_PACKET_BYTES 16

/* The packets that perfvet uses. A record has each at most once. */
enum spe_field {
	SPE_UNDEFINED, /* no packet has such a header */
	SPE_UNUSED, /* stands for all other packets */
	SPE_PC,
	SPE_TARGET,
	SPE_PREVIOUS_TARGET,
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
	SPE_OPERATION, /* the class from the header, times 256, plus the subclass */
	SPE_EVENTS,
	SPE_TIMESTAMP,
	SPE_FIELDS,
};

enum spe_damage {
	SPE_SOUND,
	SPE_UNDEFINED_HEADER,
	SPE_REPEATED_PACKET, /* the end of the record before it is lost */
	SPE_NO_PC,
};

struct spe_record {
	uint64_t offset; /* of its first packet, in the stream */
	uint32_t present; /* a bit for each enum spe_field */
	enum spe_damage damage; /* the first that it met */
	uint64_t values[SPE_FIELDS]; /* valid where present */
};

/* Set `offset` and leave the rest 0 to start anywhere in a stream. */
struct spe_parser {
	uint64_t offset; /* in the stream, of the next byte */
	bool in_record;
	struct spe_record record;
};

/*
 * Consumes bytes up to the end of a record, which is then in `parser->record`. Returns false if the
 * bytes run out first. It leaves a packet that is not all there, to be offered again with the rest.
 */
bool spe_parse(struct spe_parser *parser, struct cursor *bytes);

static inline bool spe_has(const struct spe_record *record, enum spe_field field)
{
	return record->present & 1U << field;
}

/* The value of a field, or 0 if the record lacks it. */
static inline uint64_t spe_value(const struct spe_record *record, enum spe_field field)
{
	return spe_has(record, field) * record->values[field];
}

static inline unsigned spe_exception_level(uint64_t address_payload)
{
	return address_payload >> 61 & 3;
}

/* An instruction address keeps 56 bits. The kernel's have every bit set from 52 up. */
static inline uint64_t spe_address(uint64_t address_payload)
{
	return (uint64_t)((int64_t)(address_payload << 8) >> 8);
}

#endif
