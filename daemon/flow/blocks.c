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

static enum certainty decode(const struct blocks *blocks, uint64_t link_address,
			     struct instruction *ret)
{
	return code_decode(&blocks->window, blocks->rules.isa, link_address + blocks->window.bias,
			   blocks->time_span, ret);
}

bool blocks_instruction(const struct blocks *blocks, uint64_t link_address, struct instruction *ret)
{
	return decode(blocks, link_address, ret) != CODE_UNKNOWN;
}

bool blocks_is_undefined(const struct blocks *blocks, uint64_t link_address)
{
	const size_t size = blocks->rules.isa == ISA_A64 ? 4 : 1;
	uint8_t bytes[4];

	if (code_read(&blocks->window, link_address + blocks->window.bias, blocks->time_span, size,
		      bytes) < size)
		return false;
	return blocks->rules.isa == ISA_A64 ? a64_is_undefined(load_u32(bytes, false))
					    : x86_64_is_undefined(bytes[0]);
}

bool blocks_count_before(const struct blocks *blocks, const struct block *block,
			 uint64_t link_address, unsigned *ret)
{
	struct instruction instruction;
	uint64_t at = block->start;
	unsigned count = 0;

	if (link_address - block->start > block->size_bytes)
		return false;
	if (blocks->rules.isa == ISA_A64) {
		*ret = (unsigned)(link_address - block->start) / 4;
		return true;
	}
	for (; at < link_address && blocks_instruction(blocks, at, &instruction); count++)
		at += instruction.size;
	*ret = count;
	return at == link_address;
}

static enum block_end end_after(const struct flow_rules *rules, const struct instruction *last)
{
	if (flow_rules_is_silent(rules, last))
		return BLOCK_ENDS_IN_SILENT_JUMP;
	if (instruction_is_branch(last) || last->far || last->kind == INSTRUCTION_BARRIER ||
	    (last->kind == INSTRUCTION_WAIT && rules->waits_take_atoms))
		return BLOCK_ENDS_IN_BRANCH;
	return BLOCK_GOES_ON;
}

static enum block_end extend(const struct blocks *blocks, struct block *block)
{
	enum block_end end = BLOCK_GOES_ON;

	while (end == BLOCK_GOES_ON && block->length < LONGEST_BLOCK) {
		const uint64_t address = block_limit(block);
		const enum certainty certainty = decode(blocks, address, &block->last);
		const bool decoded = certainty != CODE_UNKNOWN;

		block->poked |= blocks->window.pokes && certainty != CODE_FIXED;
		if ((decoded && block->last.undefined) || blocks_is_undefined(blocks, address))
			return BLOCK_ENDS_AT_DATA;
		if (!decoded)
			return BLOCK_ENDS_WITH_CODE;

		block->length++;
		block->size_bytes += block->last.size;
		end = end_after(&blocks->rules, &block->last);
	}
	return end;
}

static void remember(struct blocks *blocks, struct block *block)
{
	const size_t slots = blocks->recent_mask + 1;

	if (slots < MOST_RECENT && slots < (size_t)2 * g_hash_table_size(blocks->by_start)) {
		g_free(blocks->recent);
		blocks->recent = g_new0(struct block *, 4 * slots);
		blocks->recent_mask = 4 * slots - 1;
	}
	*blocks_recent_slot(blocks, block->start) = block;
}

struct block *blocks_search(struct blocks *blocks, uint64_t link_address)
{
	void *key = GSIZE_TO_POINTER(link_address);
	struct block *block = g_hash_table_lookup(blocks->by_start, key);

	if (!block)
		block = g_hash_table_lookup(blocks->poked_by_start, key);
	if (!block) {
		if ((blocks->rules.isa == ISA_A64 && link_address % 4) ||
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
