#include "spe/packets.h"

#define HEADER_PADDING 0x00
#define HEADER_END 0x01
#define HEADER_TIMESTAMP 0x71

/* What a header byte starts, besides padding, End and the prefixes. */
static const uint8_t field_by_header[256] = {
	[0x42] = SPE_EVENTS,
	[0x52] = SPE_EVENTS,
	[0x62] = SPE_EVENTS,
	[0x72] = SPE_EVENTS,
	[0x43] = SPE_UNUSED, /* data sources */
	[0x53] = SPE_UNUSED,
	[0x63] = SPE_UNUSED,
	[0x73] = SPE_UNUSED,
	[0x48 ... 0x4b] = SPE_OPERATION,
	[0x64] = SPE_CONTEXT_EL1,
	[0x65] = SPE_CONTEXT_EL2,
	[0x66 ... 0x67] = SPE_UNUSED, /* contexts that are yet to be defined */
	[HEADER_TIMESTAMP] = SPE_TIMESTAMP,
	[0x98 ... 0x9f] = SPE_UNUSED, /* latencies */
	[0xb0] = SPE_PC,
	[0xb1] = SPE_TARGET,
	[0xb2 ... 0xb3] = SPE_UNUSED, /* data addresses */
	[0xb4] = SPE_PREVIOUS_TARGET,
	[0xb5 ... 0xb7] = SPE_UNUSED,
};

static bool is_prefix(uint8_t header)
{
	return (header & 0xfc) == 0x20;
}

static bool has_index(uint8_t header)
{
	return (header & 0xf8) == 0xb0 || (header & 0xf8) == 0x98;
}

/* The next eight bytes, or as many as there are. */
static inline uint64_t peek(const uint8_t *at, size_t left)
{
	uint8_t bytes[8] = { 0 };

	if (left >= sizeof(bytes))
		return load_u64(at, false);
	memcpy(bytes, at, left);
	return load_u64(bytes, false);
}

static void note_damage(struct spe_record *record, enum spe_damage damage)
{
	if (record->damage == SPE_SOUND)
		record->damage = damage;
}

static inline size_t read_payload(struct spe_record *record, enum spe_field field,
				  const uint8_t *at, size_t left, size_t size)
{
	uint8_t bytes[8] = { 0 };

	if (size >= left)
		return 0;

	if (field != SPE_UNUSED) {
		if (spe_has(record, field))
			note_damage(record, SPE_REPEATED_PACKET);
		memcpy(bytes, at + 1, size);
		record->present |= 1U << field;
		record->values[field] = load_u64(bytes, false);
	}
	if (size == 1 && field == SPE_OPERATION)
		record->values[field] |= (at[0] & 3U) << 8;
	return 1 + size;
}

/*
 * This and the next two take the bytes from a header on, and return the packet's size, or 0 if it
 * is not all there. With a branch for each size, the processor can predict where the next packet
 * starts and need not wait for this one's header.
 */
static inline size_t read_packet(struct spe_record *record, enum spe_field field, const uint8_t *at,
				 size_t left)
{
	if (at[0] & 0x20)
		return at[0] & 0x10 ? read_payload(record, field, at, left, 8)
				    : read_payload(record, field, at, left, 4);
	return at[0] & 0x10 ? read_payload(record, field, at, left, 2)
			    : read_payload(record, field, at, left, 1);
}

/* An idle CPU's buffer is nearly all zeros. */
static inline size_t read_padding(const uint8_t *at, size_t left)
{
	const uint64_t word = peek(at, left);
	const size_t zeros = word ? (size_t)__builtin_ctzll(word) / 8 : 8;

	return zeros < left ? zeros : left;
}

/* A prefix either pads the stream to a multiple of 2 to 16, or adds high bits to an index. */
static size_t read_rare_packet(struct spe_record *record, uint64_t offset, const uint8_t *at,
			       size_t left)
{
	const unsigned high_bits = at[0] & 3;
	const uint64_t multiple = UINT64_C(2) << high_bits;
	size_t size;

	if (is_prefix(at[0]) && left < 2)
		return 0;
	if (is_prefix(at[0]) && at[1] == HEADER_PADDING) {
		size = multiple - offset % multiple;
		return size <= left ? size : 0;
	}
	if (is_prefix(at[0]) && has_index(at[1])) {
		size = read_packet(record, high_bits ? SPE_UNUSED : field_by_header[at[1]], at + 1,
				   left - 1);
		return size ? 1 + size : 0;
	}
	note_damage(record, SPE_UNDEFINED_HEADER);
	return 1;
}

/* Skips the padding between two records. Returns whether one has started. */
static bool start_record(struct spe_parser *parser, struct cursor *bytes)
{
	while (bytes->left && bytes->at[0] == HEADER_PADDING) {
		const size_t size = read_padding(bytes->at, bytes->left);

		cursor_skip(bytes, size);
		parser->offset += size;
	}
	parser->record.offset = parser->offset;
	parser->record.present = 0;
	parser->record.damage = SPE_SOUND;
	return bytes->left;
}

bool spe_parse(struct spe_parser *parser, struct cursor *bytes)
{
	struct spe_record *record = &parser->record;
	size_t used = 0;
	bool ended = false;

	if (!parser->in_record && !start_record(parser, bytes))
		return false;

	for (const struct cursor all = *bytes; !ended && used < all.left;) {
		const uint8_t *at = all.at + used;
		const size_t left = all.left - used;
		const uint8_t header = at[0];
		size_t size = 1;

		if (field_by_header[header] != SPE_UNDEFINED)
			size = read_packet(record, field_by_header[header], at, left);
		else if (header == HEADER_PADDING)
			size = read_padding(at, left);
		else if (header != HEADER_END)
			size = read_rare_packet(record, parser->offset + used, at, left);
		if (size == 0)
			break;
		used += size;
		ended = header == HEADER_END || header == HEADER_TIMESTAMP;
	}
	cursor_skip(bytes, used);
	parser->offset += used;
	parser->in_record = !ended;
	if (ended && !spe_has(record, SPE_PC))
		note_damage(record, SPE_NO_PC);
	return ended;
}
