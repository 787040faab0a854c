/* The basic blocks of one run of code, found as trace reaches them. */
#ifndef PERFVET_FLOW_BLOCKS_H
#define PERFVET_FLOW_BLOCKS_H

#include "flow/rules.h"
#include "process/code.h"

enum block_end {
	BLOCK_ENDS_IN_BRANCH, /* the trace must say what its last instruction did */
	BLOCK_ENDS_IN_SILENT_JUMP, /* a direct jump or call that the trace does not mention */
	BLOCK_GOES_ON, /* straight-line code too long for one block */
	BLOCK_ENDS_WITH_CODE, /* what follows is not known */
	BLOCK_ENDS_AT_DATA, /* what follows is no instruction */
};

/* What the walk's fast path may do with a block, besides following `next`. */
enum block_link {
	LINK_NONE,
	LINK_INDIRECT, /* after a taken atom, wait for an address */
	LINK_JUMP, /* go on at `callee_or_target` */
	LINK_CALL, /* the same, and push the return address */
	LINK_RETURN, /* spend a taken atom, and pop the return address */
};

/* Addresses are link addresses, so that all processes share the blocks of an image. */
struct block {
	struct block *next[2]; /* after a not-taken and a taken atom; NULL until they are linked */
	struct block *callee_or_target;
	uint64_t start;
	uint16_t length; /* in instructions; can be 0 unless it ends in a branch or jump */
	uint16_t size_bytes;
	uint8_t link; /* enum block_link */
	uint8_t walks[2]; /* by atom; stops counting early */
	bool poked; /* valid for one time span only, so nothing may link to it */
	enum block_end end;
	struct instruction last;
};

struct blocks {
	struct code_window window;
	struct flow_rules rules;
	struct {
		uint64_t start;
		uint64_t size;
	} linked; /* the link addresses within which blocks are linked */
	/* The blocks that are not poked, in an open-addressed table that is at most half full. */
	struct block **table;
	size_t table_mask;
	size_t count;
	GPtrArray *slabs; /* arrays that hold them, in the order in which trace reached them */
	struct block *spare; /* the unused rest of the last slab */
	size_t spare_count;

	/* By its start, the kept stretch that knew the most calls before it. Evidence owns them. */
	GHashTable *deepest_stretches;

	GHashTable *poked_by_start;
	struct time_span time_span; /* of the poked blocks */
};

/* A link address, with the code that it is an address of. `blocks` is NULL if that is missing. */
struct code_address {
	struct blocks *blocks;
	uint64_t address;
};

struct blocks *blocks_new(const struct code_window *window, const struct flow_rules *rules);
void blocks_free(struct blocks *blocks);

/* Frees the poked blocks of any other time span. */
void blocks_set_time_span(struct blocks *blocks, struct time_span time_span);

/* The slot that holds the block at this address, or else the empty one in which it belongs. */
static inline struct block **blocks_slot(const struct blocks *blocks, uint64_t link_address)
{
	/* Blocks that are close in the code stay close in the table, and so in the cache. */
	size_t slot = (link_address >> 8) * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (slot += link_address / 4;; slot++) {
		struct block **found = &blocks->table[slot & blocks->table_mask];

		if (!*found || (*found)->start == link_address)
			return found;
	}
}

/* NULL unless the block has been decoded before and is not poked. */
static inline struct block *blocks_known(const struct blocks *blocks, uint64_t link_address)
{
	return *blocks_slot(blocks, link_address);
}

struct block *blocks_decode(struct blocks *blocks, uint64_t link_address);

/* NULL outside the code. */
static inline struct block *blocks_at(struct blocks *blocks, uint64_t link_address)
{
	return blocks_known(blocks, link_address) ?: blocks_decode(blocks, link_address);
}

/* False if the bytes are not known, or are no instruction that the decoder knows. */
bool blocks_instruction(const struct blocks *blocks, uint64_t link_address,
			struct instruction *ret);

/* Whether the bytes are known, and can never be run as an instruction. */
bool blocks_is_undefined(const struct blocks *blocks, uint64_t link_address);

/*
 * How many instructions of the block lie before `link_address`. False if that is outside the block
 * and its limit, or in the middle of an instruction.
 */
bool blocks_count_before(const struct blocks *blocks, const struct block *block,
			 uint64_t link_address, unsigned *ret);

/* Exclusive. */
static inline uint64_t block_limit(const struct block *block)
{
	return block->start + block->size_bytes;
}

/* These two are for blocks that end in a branch or jump. */
static inline uint64_t block_last_address(const struct block *block)
{
	return block_limit(block) - block->last.size;
}

static inline uint64_t block_direct_target(const struct block *block)
{
	return block_last_address(block) + (uint64_t)block->last.displacement;
}

/*
 * Whether the block's silent jump can only fault. A static link sends the calls of a weak function
 * that nothing defines to address 0, behind a test that skips them.
 */
static inline bool block_jumps_to_null(const struct blocks *blocks, const struct block *block)
{
	return block->end == BLOCK_ENDS_IN_SILENT_JUMP && block_direct_target(block) == 0 &&
	       !block->last.target_unknown && blocks->window.bias == 0 &&
	       !code_window_holds(&blocks->window, 0);
}

/* Notices when silent jumps go round in a circle (Brent's method). Start with it zeroed. */
struct jump_cycle {
	uint64_t marked_address;
	uint64_t jumps;
};

static inline bool jump_cycle_closes(struct jump_cycle *cycle, uint64_t jump_address)
{
	if (cycle->jumps && jump_address == cycle->marked_address)
		return true;

	cycle->jumps++;
	if ((cycle->jumps & (cycle->jumps - 1)) == 0)
		cycle->marked_address = jump_address;
	return false;
}

#endif
