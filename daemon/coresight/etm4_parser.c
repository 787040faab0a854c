#include "coresight/etm4_parser.h"

#define LONGEST_FIELD 5
#define INFO_IN_TRANSACTION 0x40
#define EXCEPTION_PE_RESET 0x00
#define EXCEPTION_TRANSACTION_FAILURE 0x18

const uint8_t etm4_sync[ETM4_SYNC_BYTES] = { [ETM4_SYNC_BYTES - 1] = 0x80 };

const struct etm4_atoms etm4_atoms[64] = {
	{ 0xf, 4 },	  { 0x1f, 5 },	    { 0x3f, 6 },      { 0x7f, 7 },	{ 0xff, 8 },
	{ 0x1ff, 9 },	  { 0x3ff, 10 },    { 0x7ff, 11 },    { 0xfff, 12 },	{ 0x1fff, 13 },
	{ 0x3fff, 14 },	  { 0x7fff, 15 },   { 0xffff, 16 },   { 0x1ffff, 17 },	{ 0x3ffff, 18 },
	{ 0x7ffff, 19 },  { 0xfffff, 20 },  { 0x1fffff, 21 }, { 0x3fffff, 22 }, { 0x7fffff, 23 },
	{ 0xffffff, 24 }, { 0, 5 },	    { 0xa, 5 },	      { 0x15, 5 },	{ 0, 2 },
	{ 0x1, 2 },	  { 0x2, 2 },	    { 0x3, 2 },	      { 0xe, 4 },	{ 0, 4 },
	{ 0xa, 4 },	  { 0x5, 4 },	    { 0x7, 4 },	      { 0xf, 5 },	{ 0x1f, 6 },
	{ 0x3f, 7 },	  { 0x7f, 8 },	    { 0xff, 9 },      { 0x1ff, 10 },	{ 0x3ff, 11 },
	{ 0x7ff, 12 },	  { 0xfff, 13 },    { 0x1fff, 14 },   { 0x3fff, 15 },	{ 0x7fff, 16 },
	{ 0xffff, 17 },	  { 0x1ffff, 18 },  { 0x3ffff, 19 },  { 0x7ffff, 20 },	{ 0xfffff, 21 },
	{ 0x1fffff, 22 }, { 0x3fffff, 23 }, { 0x7fffff, 24 }, { 0x1e, 5 },	{ 0, 1 },
	{ 0x1, 1 },	  { 0, 3 },	    { 0x1, 3 },	      { 0x2, 3 },	{ 0x3, 3 },
	{ 0x4, 3 },	  { 0x5, 3 },	    { 0x6, 3 },	      { 0x7, 3 }
};

struct etm4_parse {
	const struct trace_unit *unit;
	const uint8_t *bytes;
	struct etm4_packet *packet;
};

static uint8_t take_byte(const struct etm4_parse *parse)
{
	return parse->bytes[parse->packet->size++];
}

static uint32_t take_number(const struct etm4_parse *parse, unsigned size)
{
	uint32_t number = 0;

	for (unsigned i = 0; i < size; i++)
		number |= (uint32_t)take_byte(parse) << 8 * i;
	return number;
}

/* In a field, the top bit of each byte says that another follows. False if it is too long. */
static bool skip_field(const struct etm4_parse *parse)
{
	for (unsigned i = 0; i < LONGEST_FIELD; i++)
		if (!(take_byte(parse) & 0x80))
			return true;
	return false;
}

static bool is_ete(const struct trace_unit *unit)
{
	return unit->protocol == PROTOCOL_ETE;
}

static unsigned minor_version(const struct trace_unit *unit)
{
	return is_ete(unit) ? UINT_MAX : unit->idr1 >> 4 & 0xf;
}

static enum packet_class parse_extension(const struct etm4_parse *parse)
{
	uint8_t byte = take_byte(parse);

	if (byte == 3 || byte == 5)
		return byte == 3 ? PACKET_DISCARD : PACKET_OVERFLOW;
	while (byte == 0 && parse->packet->size < ETM4_SYNC_BYTES)
		byte = take_byte(parse);
	return byte == 0x80 && parse->packet->size == ETM4_SYNC_BYTES ? PACKET_SYNC : PACKET_BAD;
}

static enum packet_class parse_info(const struct etm4_parse *parse)
{
	const uint8_t sections = parse->bytes[1];
	bool valid = skip_field(parse);
	const bool in_transaction =
		sections & 1 && parse->bytes[parse->packet->size] & INFO_IN_TRANSACTION;

	for (unsigned section = 0; section < 5; section++)
		valid = valid && (!(sections >> section & 1) || skip_field(parse));
	parse->packet->history = (struct etm4_history){ 0 };
	if (!valid)
		return PACKET_BAD;
	return in_transaction ? PACKET_INFO_IN_TRANSACTION : PACKET_INFO;
}

static enum packet_class parse_timestamp(const struct etm4_parse *parse)
{
	uint64_t *time = &parse->packet->history.time;

	/* Each byte replaces seven more bits, except that a ninth has eight. */
	for (unsigned shift = 0;; shift += 7) {
		const uint64_t mask = shift == 56 ? 0xff : 0x7f;
		const uint8_t byte = take_byte(parse);

		*time = (*time & ~(mask << shift)) | (byte & mask) << shift;
		if (shift == 56 || !(byte & 0x80))
			break;
	}
	return parse->bytes[0] & 1 && !skip_field(parse) ? PACKET_BAD : PACKET_TIMESTAMP;
}

static enum packet_class parse_exception(const struct etm4_parse *parse)
{
	const uint8_t info = take_byte(parse);
	const unsigned type = info >> 1 & 0x1f;

	if (is_ete(parse->unit) &&
	    (type == EXCEPTION_PE_RESET || type == EXCEPTION_TRANSACTION_FAILURE)) {
		take_byte(parse);
		etm4_history_push(&parse->packet->history, 0);
		return type == EXCEPTION_PE_RESET ? PACKET_TRACE_ON : PACKET_UNMODELLED;
	}
	parse->packet->size += info >> 7;
	parse->packet->exception_is_at_target = (info & 0x41) == 0x40;
	return PACKET_EXCEPTION;
}

static enum packet_class parse_cycle_count(const struct etm4_parse *parse)
{
	const uint32_t no_commits = UINT32_C(1) << 29 | UINT32_C(1) << 7;

	if ((parse->unit->idr0 & no_commits) != no_commits && !skip_field(parse))
		return PACKET_BAD;
	return parse->bytes[0] & 1 || skip_field(parse) ? PACKET_IRRELEVANT : PACKET_BAD;
}

static void parse_context(const struct etm4_parse *parse)
{
	const unsigned vmid_size = parse->unit->idr2 >> 10 & 0x1f;
	const unsigned context_id_size = parse->unit->idr2 >> 5 & 0x1f;
	const bool vmid_valid = vmid_size == 1 ||
				(minor_version(parse->unit) && (vmid_size == 2 || vmid_size == 4));
	const uint8_t info = take_byte(parse);
	struct etm4_context *context = &parse->packet->context;

	*context = (struct etm4_context){ .updated = true,
					  .exception_level = info & 3,
					  .aarch64 = info & 0x10,
					  .has_vmid = info & 0x40 && vmid_valid,
					  .has_context_id = info & 0x80 && context_id_size == 4 };
	context->vmid = take_number(parse, context->has_vmid ? vmid_size : 0);
	context->context_id = take_number(parse, context->has_context_id ? context_id_size : 0);
}

static void parse_long_address(const struct etm4_parse *parse, bool thumb, bool wide)
{
	const uint64_t field = load_u64(parse->bytes + 1, false);
	const uint64_t low_bits = thumb ? (field & 0x7f) << 1 | (field & 0xff00)
					: (field & 0x7f) << 2 | (field & 0x7f00) << 1;
	struct etm4_history *history = &parse->packet->history;

	parse->packet->size += wide ? 8 : 4;
	etm4_history_push(history,
			  ((wide ? field : history->addresses[0]) & ~(uint64_t)UINT32_MAX) |
				  (field & 0xffff0000) | low_bits);
}

static enum packet_class parse_addresses(const struct etm4_parse *parse, uint8_t header)
{
	struct etm4_history *history = &parse->packet->history;

	switch (header) {
	case 0x80:
		return PACKET_CONTEXT;
	case 0x81:
		parse_context(parse);
		return PACKET_CONTEXT;
	case 0x82:
	case 0x83:
	case 0x85:
	case 0x86:
		parse_long_address(parse, header == 0x83 || header == 0x86, header >= 0x85);
		parse_context(parse);
		return PACKET_ADDRESS;
	case 0x88:
		return minor_version(parse->unit) >= 6 ? PACKET_TIMESTAMP_MARKER : PACKET_BAD;
	case 0x90 ... 0x92:
		etm4_history_push(history, history->addresses[header & 3]);
		return PACKET_ADDRESS;
	case 0x95:
	case 0x96:
		etm4_history_push(history,
				  etm4_short_address(parse->bytes, header == 0x95 ? 2 : 1,
						     history->addresses[0], &parse->packet->size));
		return PACKET_ADDRESS;
	case 0x9a:
	case 0x9b:
	case 0x9d:
	case 0x9e:
		parse_long_address(parse, header == 0x9b || header == 0x9e, header >= 0x9d);
		return PACKET_ADDRESS;
	case 0xb0 ... 0xb2:
	case 0xb4 ... 0xb9: /* source addresses */
		return is_ete(parse->unit) ? PACKET_UNMODELLED : PACKET_BAD;
	default:
		return PACKET_BAD;
	}
}

/* Speculation, Q elements, data and conditions are bad here: the tracer was set to trace none. */
static enum packet_class parse_any(const struct etm4_parse *parse, uint8_t header)
{
	const bool ete = is_ete(parse->unit);

	switch (header) {
	case 0x00:
		return parse_extension(parse);
	case 0x01:
		return parse_info(parse);
	case 0x02:
	case 0x03:
		return parse_timestamp(parse);
	case 0x04:
		return PACKET_TRACE_ON;
	case 0x06:
		return parse_exception(parse);
	case 0x07: /* exception return */
		return ete ? PACKET_BAD : PACKET_IRRELEVANT;
	case 0x09: /* instrumentation */
		parse->packet->size += ete ? 9 : 0;
		return ete ? PACKET_IRRELEVANT : PACKET_BAD;
	case 0x0a:
	case 0x0b: /* transactions */
		return ete ? PACKET_UNMODELLED : PACKET_BAD;
	case 0x0c:
	case 0x0d: /* a short cycle count */
		take_byte(parse);
		return PACKET_IRRELEVANT;
	case 0x0e:
	case 0x0f:
		return parse_cycle_count(parse);
	case 0x10 ... 0x1f: /* the shortest cycle count */
	case 0x71 ... 0x7f: /* events */
		return PACKET_IRRELEVANT;
	case 0x70: /* padding */
		return minor_version(parse->unit) >= 3 ? PACKET_IRRELEVANT : PACKET_BAD;
	default:
		return parse_addresses(parse, header);
	}
}

void etm4_parse(const struct trace_unit *unit, const struct etm4_history *history,
		const uint8_t *bytes, struct etm4_packet *ret)
{
	const struct etm4_parse parse = { unit, bytes, ret };

	ret->size = 1;
	ret->context.updated = false;
	ret->history = *history;
	ret->class = parse_any(&parse, bytes[0]);
}
