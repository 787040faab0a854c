/*
 * A core writes its records in a few layouts: the same packets at the same places. One that has
 * been parsed before is recognised at a glance, which is several times quicker than parsing it.
 */
#ifndef PERFVET_SPE_LAYOUTS_H
#define PERFVET_SPE_LAYOUTS_H

#include "spe/packets.h"

#define LAYOUT_WORDS 8
#define LAYOUT_MOST_BYTES (8 * LAYOUT_WORDS)
#define LAYOUT_COUNT 16

struct spe_layout {
	uint64_t mask[LAYOUT_WORDS]; /* selects the headers and the padding */
	uint64_t headers[LAYOUT_WORDS];
	uint64_t value_masks[SPE_FIELDS];
	uint8_t value_offsets[SPE_FIELDS];
	uint8_t size; /* 0 if there is no layout yet */
	uint8_t operation_class;
	uint32_t present;
};

/* Zeroed, it is ready. */
struct spe_layouts {
	uint8_t operation_offset; /* of that packet, in the latest layout */
	struct spe_layout by_operation[LAYOUT_COUNT];
};

/* Like spe_parse(), whose results it gives. */
bool spe_layouts_parse(struct spe_layouts *layouts, struct spe_parser *parser,
		       struct cursor *bytes);

#endif
