#include "spe/layouts.h"

/* The operation's class, and whether it is a store or conditional, decide what else is recorded. */
static struct spe_layout *layout_for(struct spe_layouts *layouts, const uint8_t *record)
{
	const uint8_t *operation = record + layouts->operation_offset;

	return &layouts->by_operation[(operation[0] & 3) << 2 | (operation[1] & 3)];
}

static bool fits(const struct spe_layout *layout, const uint8_t *record)
{
	uint64_t differences = !layout->size;

#pragma GCC unroll 8
	for (size_t i = 0; i < LAYOUT_WORDS; i++)
		differences |=
			(load_u64(record + 8 * i, false) & layout->mask[i]) ^ layout->headers[i];
	return !differences;
}

static void read_values(const struct spe_layout *layout, const uint8_t *record,
			struct spe_record *ret)
{
#pragma GCC unroll 8
	for (enum spe_field field = SPE_PC; field < SPE_FIELDS; field++)
		ret->values[field] = load_u64(record + layout->value_offsets[field], false) &
				     layout->value_masks[field];
	ret->values[SPE_OPERATION] |= (uint64_t)layout->operation_class << 8;
	ret->present = layout->present;
	ret->damage = SPE_SOUND;
}

/* The record must be sound. One with a prefix is not learnt, since its size may depend on its
 * place. */
static void learn(struct spe_layouts *layouts, const uint8_t *record, size_t size, uint32_t present)
{
	struct spe_layout layout = { .size = (uint8_t)size, .present = present };
	uint8_t operation_offset = layouts->operation_offset;

	for (size_t at = 0; at < size; at++) {
		const enum spe_field field = spe_field_of(record[at]);
		const size_t payload =
			field == SPE_UNDEFINED ? 0 : (size_t)1 << (record[at] >> 4 & 3);

		if (field == SPE_UNDEFINED && record[at] != SPE_HEADER_PADDING &&
		    record[at] != SPE_HEADER_END)
			return;
		if (field == SPE_OPERATION) {
			layout.operation_class = record[at] & 3;
			operation_offset = (uint8_t)at;
		}
		layout.mask[at / 8] |= UINT64_C(0xff) << at % 8 * 8;
		layout.headers[at / 8] |= (uint64_t)record[at] << at % 8 * 8;
		layout.value_offsets[field] = (uint8_t)(at + 1);
		layout.value_masks[field] = payload ? UINT64_MAX >> (64 - 8 * payload) : 0;
		at += payload;
	}
	layouts->operation_offset = operation_offset;
	*layout_for(layouts, record) = layout;
}

bool spe_layouts_parse(struct spe_layouts *layouts, struct spe_parser *parser, struct cursor *bytes)
{
	const struct spe_layout *layout;
	const uint8_t *record;

	if (!parser->in_record && bytes->left && bytes->at[0] == SPE_HEADER_PADDING)
		spe_skip_padding(parser, bytes);
	if (parser->in_record || bytes->left < LAYOUT_MOST_BYTES + 8)
		return spe_parse(parser, bytes);

	record = bytes->at;
	layout = layout_for(layouts, record);
	if (fits(layout, record)) {
		read_values(layout, record, &parser->record);
		parser->record.offset = parser->offset;
		parser->offset += layout->size;
		bytes->at += layout->size;
		bytes->left -= layout->size;
		return true;
	}
	if (!spe_parse(parser, bytes))
		return false;
	if (parser->record.damage == SPE_SOUND && (size_t)(bytes->at - record) <= LAYOUT_MOST_BYTES)
		learn(layouts, record, (size_t)(bytes->at - record), parser->record.present);
	return true;
}
