/* The basic blocks of one run of code, found as trace reaches them. */
#ifndef PERFVET_FLOW_BLOCKS_H
#define PERFVET_FLOW_BLOCKS_H

#include "flow/rules.h"
#include "process/code.h"

enum block_end {
	BLOCK_ENDS_IN_ATOM, /* its last instruction takes one */
	BLOCK_GOES_ON, /* straight-line code too long for one block */
	BLOCK_ENDS_WITH_CODE,
	BLOCK_ENDS_AT_DATA, /* what follows is no instruction */
};

/* Addresses are link addresses, so that all processes share the blocks of an image. */
struct block {
	struct block *next[2]; /* after an N and an E atom, if nothing needs doing on the way */
	uint64_t start;
	uint16_t length; /* in instructions; can be 0 unless it ends in an atom */
	uint8_t walks[2]; /* by atom; stops counting early */
	bool awaits_target; /* after an E atom there is nothing to do but wait for an address */
	bool poked; /* valid for one time span only, so nothing may link to it */
	enum block_end end;
	struct instruction last;
};

struct blocks {
	struct code_window window;
	struct flow_rules rules;
	GHashTable *by_start;
	GHashTable *poked_by_start;
	struct time_span time_span; /* of the poked blocks */
	struct block **recent; /* by the low bits of the address */
	size_t recent_mask;
};

struct blocks *blocks_new(const struct code_window *window, const struct flow_rules *rules);
void blocks_free(struct blocks *blocks);

/* Frees the poked blocks of any other time span. */
void blocks_set_time_span(struct blocks *blocks, struct time_span time_span);

/* NULL outside the code. */
struct block *blocks_search(struct blocks *blocks, uint64_t link_address);

static inline struct block *blocks_at(struct blocks *blocks, uint64_t link_address)
{
	struct block *recent = blocks->recent[link_address / 4 & blocks->recent_mask];

	return recent && recent->start == link_address ? recent
						       : blocks_search(blocks, link_address);
}

/* False if the bytes are not known. */
bool blocks_opcode(const struct blocks *blocks, uint64_t link_address, uint32_t *ret);

/* Exclusive. */
static inline uint64_t block_limit(const struct block *block)
{
	return block->start + 4 * (uint64_t)block->length;
}

static inline uint64_t block_last_address(const struct block *block)
{
	return block_limit(block) - 4;
}

#endif
