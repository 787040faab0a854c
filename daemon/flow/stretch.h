/* The trace between two addresses that it states: a test that the code passes or fails. */
#ifndef PERFVET_FLOW_STRETCH_H
#define PERFVET_FLOW_STRETCH_H

#include "flow/blocks.h"

#define STRETCH_MAX_ATOMS 1024
#define STRETCH_MAX_RETURNS 32

enum stretch_end {
	STRETCH_ENDS_OPEN, /* in a gap, or it was too long to keep */
	STRETCH_ENDS_AT_ADDRESS, /* `end` is where the last atom led */
	STRETCH_ENDS_IN_EXCEPTION, /* `end` is the first instruction that did not run */
	STRETCH_ENDS_AT_TARGET, /* an indirect branch after the last atom went to `end` */
};

/* Two stretches are equal if their bytes are. */
struct stretch {
	struct code_address start;
	struct code_address end;
	uint32_t atom_count;
	uint16_t ending; /* enum stretch_end */
	uint8_t return_count;
	bool returns_complete; /* no return past those that are listed can be left out */
	/*
	 * The atoms, with the oldest in bit 0 and 1 for taken. After them come the addresses that
	 * the calls before the start return to, newest first.
	 */
	uint64_t words[];
};

static inline size_t stretch_atom_words(uint32_t atom_count)
{
	return (atom_count + 63) / 64;
}

static inline size_t stretch_bytes(const struct stretch *stretch)
{
	return sizeof(*stretch) + stretch_atom_words(stretch->atom_count) * sizeof(uint64_t) +
	       stretch->return_count * sizeof(struct code_address);
}

static inline bool stretch_atom(const struct stretch *stretch, uint32_t index)
{
	return stretch->words[index / 64] >> (index % 64) & 1;
}

static inline struct code_address *stretch_returns(const struct stretch *stretch)
{
	return (struct code_address *)(stretch->words + stretch_atom_words(stretch->atom_count));
}

#endif
