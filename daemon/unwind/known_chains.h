/*
 * Most stacks repeat, apart from the place in their innermost function. This remembers what the
 * walk made of recent frame pointer chains, so that it judges each only once.
 */
#ifndef PERFVET_UNWIND_KNOWN_CHAINS_H
#define PERFVET_UNWIND_KNOWN_CHAINS_H

#include "unwind/frame_pointers.h"
#include "unwind/stack_totals.h"

#define KNOWN_CHAIN_BITS 12

/* All that the walk and the totals go by, besides the callers. It is compared as bytes. */
struct chain_key {
	const struct stack_totals *totals;
	const struct process *process;
	const struct sampled_binary *leaf_in;
	const struct pv_mapping *leaf_mapping;
	const struct unwind_rule *leaf_rule;
	uint64_t leaf_function; /* its start; or with no rule, the address itself */
	uint64_t link_register;
	uint32_t caller_count;
	uint16_t leaf_use; /* enum frame_pointer_use */
	uint16_t in_first_thread;
};

/* What judging a chain has changed, and would change again. */
struct chain_effects {
	enum pv_stack_state state;
	struct stack_group *group; /* NULL if it was not counted */
	struct stack_group *file_group;
};

struct known_chain {
	struct chain_key key;
	struct walk_record record;
	struct chain_effects effects;
	struct stack_trail *trail; /* NULL unless the judge keeps one */
	uint64_t callers[];
};

/* A large program has many chains that never recur, so one is kept only when it is seen again. */
struct chain_slot {
	struct known_chain *known;
	uint32_t known_hash;
	uint32_t latest_hash;
};

struct known_chains {
	struct chain_slot slots[1 << KNOWN_CHAIN_BITS];
	uint32_t excess_misses; /* lately, over the hits */
	uint32_t chains_to_pass; /* without a search */
};

struct chain_search {
	struct chain_key key;
	const uint64_t *callers;
	struct chain_slot *slot; /* NULL if the chain is not to be kept */
};

void known_chains_free(struct known_chains *chains);

/* Before the walk. If it returns NULL, walk the chain and then call known_chains_add(). */
const struct known_chain *known_chains_find(struct known_chains *chains, struct stack_walk *walk,
					    const struct frame_pointer_chain *chain,
					    const struct stack_totals *totals,
					    struct chain_search *ret_search);
void known_chains_add(const struct chain_search *search, const struct stack_walk *walk,
		      const struct chain_effects *effects);

#endif
