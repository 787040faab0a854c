#include "flow/blocks.h"

#include "base/table_memory.h"

#define LONGEST_BLOCK 1024
#define FEWEST_SLOTS 64
#define LARGEST_SMALL_SLAB 4096
#define HUGE_SLAB (HUGE_PAGE_BYTES / sizeof(struct block))

struct blocks *blocks_new(const struct code_window *window, const struct flow_rules *rules)
{
	struct blocks *blocks = g_new0(struct blocks, 1);

	blocks->window = code_window_whole(window);
	blocks->rules = *rules;
	blocks->slabs = g_ptr_array_new_with_free_func(g_aligned_free);
	blocks->deepest_stretches = g_hash_table_new(NULL, NULL);
	blocks->poked_by_start = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	blocks->table = table_alloc0(FEWEST_SLOTS * sizeof(struct block *));
	blocks->table_mask = FEWEST_SLOTS - 1;
	return blocks;
}

void blocks_free(struct blocks *blocks)
{
	if (!blocks)
		return;

	g_ptr_array_unref(blocks->slabs);
	g_hash_table_unref(blocks->deepest_stretches);
	g_hash_table_unref(blocks->poked_by_start);
	g_aligned_free(blocks->table);
	g_free(blocks);
}

void blocks_set_time_span(struct blocks *blocks, struct time_span time_span)
{
	if (time_span.from_time != blocks->time_span.from_time ||
	    time_span.to_time != blocks->time_span.to_time)
		g_hash_table_remove_all(blocks->poked_by_start);
	blocks->time_span = time_span;
}

static inline enum certainty decode(const struct blocks *blocks, uint64_t link_address,
				    struct instruction *ret)
{
	const struct code_window *window = &blocks->window;

	return code_decode(window, blocks->rules.isa, link_address + window->bias,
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

/* Takes the A64 instructions that cannot end a block, without decoding them. */
static void skip_plain_a64(const struct blocks *blocks, struct block *block)
{
	const struct code_window *window = &blocks->window;
	const uint64_t offset = block->start + window->bias - window->start;
	const uint64_t most = MIN((window->size - offset) / 4, LONGEST_BLOCK - 1);
	uint16_t length = 0;

	for (; length < most; length++) {
		const uint32_t opcode =
			load_u32(window->bytes + offset + (size_t)4 * length, false);

		if ((a64_is_branch_or_system(opcode) && opcode != A64_NOP) ||
		    a64_is_undefined(opcode))
			break;
	}
	block->length = length;
	block->size_bytes = 4 * length;
}

static enum block_end extend(const struct blocks *blocks, struct block *block)
{
	enum block_end end = BLOCK_GOES_ON;

	if (blocks->rules.isa == ISA_A64 && code_window_is_fixed(&blocks->window))
		skip_plain_a64(blocks, block);
	while (end == BLOCK_GOES_ON && block->length < LONGEST_BLOCK) {
		const uint64_t address = block_limit(block);
		const enum certainty certainty = decode(blocks, address, &block->last);
		const bool decoded = certainty != CODE_UNKNOWN;

		block->poked |= blocks->window.pokes && certainty != CODE_FIXED;
		if (decoded ? block->last.undefined : blocks_is_undefined(blocks, address))
			return BLOCK_ENDS_AT_DATA;
		if (!decoded)
			return BLOCK_ENDS_WITH_CODE;

		block->length++;
		block->size_bytes += block->last.size;
		end = end_after(&blocks->rules, &block->last);
	}
	return end;
}

static void grow_table(struct blocks *blocks)
{
	struct block **old = blocks->table;
	const size_t slots = blocks->table_mask + 1;

	blocks->table = table_alloc0(4 * slots * sizeof(struct block *));
	blocks->table_mask = 4 * slots - 1;
	for (size_t i = 0; i < slots; i++)
		if (old[i])
			*blocks_slot(blocks, old[i]->start) = old[i];
	g_aligned_free(old);
}

static struct block *next_spare(struct blocks *blocks)
{
	if (!blocks->spare_count) {
		const size_t size = blocks->count >= 4 * HUGE_SLAB
					    ? 4 * HUGE_PAGE_BYTES
					    : CLAMP(blocks->count, 1, LARGEST_SMALL_SLAB) *
						      sizeof(struct block);

		blocks->spare_count = size / sizeof(struct block);
		blocks->spare = table_alloc0(size);
		g_ptr_array_add(blocks->slabs, blocks->spare);
	}
	return blocks->spare;
}

struct block *blocks_decode(struct blocks *blocks, uint64_t link_address)
{
	void *key = GSIZE_TO_POINTER(link_address);
	struct block *block =
		blocks->window.pokes ? g_hash_table_lookup(blocks->poked_by_start, key) : NULL;

	if (block || (blocks->rules.isa == ISA_A64 && link_address % 4) ||
	    !code_window_holds(&blocks->window, link_address + blocks->window.bias))
		return block;

	block = next_spare(blocks);
	*block = (struct block){ .start = link_address };
	block->end = extend(blocks, block);
	if (block->poked) {
		block = g_memdup2(block, sizeof(*block));
		g_hash_table_insert(blocks->poked_by_start, key, block);
		return block;
	}

	blocks->spare++;
	blocks->spare_count--;
	if (2 * ++blocks->count > blocks->table_mask)
		grow_table(blocks);
	return *blocks_slot(blocks, link_address) = block;
}
