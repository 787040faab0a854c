#include "flow/blocks.h"

#define LONGEST_BLOCK 1024
#define FEWEST_RECENT 256
#define MOST_RECENT 65536

struct blocks *blocks_new(const struct code_window *window, const struct flow_rules *rules)
{
	struct blocks *blocks = g_new0(struct blocks, 1);

	blocks->window = code_window_whole(window);
	blocks->rules = *rules;
	blocks->by_start = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	blocks->poked_by_start = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	blocks->recent = g_new0(struct block *, FEWEST_RECENT);
	blocks->recent_mask = FEWEST_RECENT - 1;
	return blocks;
}

void blocks_free(struct blocks *blocks)
{
	g_hash_table_unref(blocks->by_start);
	g_hash_table_unref(blocks->poked_by_start);
	g_free(blocks->recent);
	g_free(blocks);
}

void blocks_set_time_span(struct blocks *blocks, struct time_span time_span)
{
	if (time_span.from_time != blocks->time_span.from_time ||
	    time_span.to_time != blocks->time_span.to_time)
		g_hash_table_remove_all(blocks->poked_by_start);
	blocks->time_span = time_span;
}

bool blocks_opcode(const struct blocks *blocks, uint64_t link_address, uint32_t *ret)
{
	uint8_t bytes[4];

	if (code_read(&blocks->window, link_address + blocks->window.bias, blocks->time_span,
		      sizeof(bytes), bytes) < sizeof(bytes))
		return false;

	*ret = load_u32(bytes, false);
	return true;
}

static bool takes_atom(const struct blocks *blocks, const struct instruction *instruction)
{
	return instruction_is_branch(instruction) || instruction->kind == INSTRUCTION_BARRIER ||
	       (instruction->kind == INSTRUCTION_WAIT && blocks->rules.waits_take_atoms);
}

static enum block_end extend(const struct blocks *blocks, struct block *block)
{
	const struct code_window *window = &blocks->window;

	while (block->length < LONGEST_BLOCK) {
		const uint64_t address = block_limit(block);
		const enum certainty certainty =
			code_decode(window, blocks->rules.isa, address + window->bias,
				    blocks->time_span, &block->last);
		uint32_t opcode;

		block->poked |= window->pokes && certainty != CODE_FIXED;
		if (certainty == CODE_UNKNOWN || !blocks_opcode(blocks, address, &opcode))
			return BLOCK_ENDS_WITH_CODE;
		if (a64_is_undefined(opcode))
			return BLOCK_ENDS_AT_DATA;

		block->length++;
		if (takes_atom(blocks, &block->last))
			return BLOCK_ENDS_IN_ATOM;
	}
	return BLOCK_GOES_ON;
}

static void remember(struct blocks *blocks, struct block *block)
{
	const size_t slots = blocks->recent_mask + 1;

	if (slots < MOST_RECENT && slots < (size_t)2 * g_hash_table_size(blocks->by_start)) {
		g_free(blocks->recent);
		blocks->recent = g_new0(struct block *, 4 * slots);
		blocks->recent_mask = 4 * slots - 1;
	}
	blocks->recent[block->start / 4 & blocks->recent_mask] = block;
}

struct block *blocks_search(struct blocks *blocks, uint64_t link_address)
{
	void *key = GSIZE_TO_POINTER(link_address);
	struct block *block = g_hash_table_lookup(blocks->by_start, key);

	if (!block)
		block = g_hash_table_lookup(blocks->poked_by_start, key);
	if (!block) {
		if (link_address % 4 ||
		    !code_window_holds(&blocks->window, link_address + blocks->window.bias))
			return NULL;

		block = g_new0(struct block, 1);
		block->start = link_address;
		block->end = extend(blocks, block);
		g_hash_table_insert(block->poked ? blocks->poked_by_start : blocks->by_start, key,
				    block);
	}
	if (!block->poked)
		remember(blocks, block);
	return block;
}
