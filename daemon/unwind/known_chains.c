#include "unwind/known_chains.h"

/* Longer chains seldom recur, and this bounds the memory. */
#define MOST_FRAMES 40
/* Where most searches fail they only cost time, so they then pause. */
#define MOST_EXCESS_MISSES (4 << KNOWN_CHAIN_BITS)
#define PAUSE_CHAINS (16 * MOST_EXCESS_MISSES)

static void known_chain_free(struct known_chain *known)
{
	if (known)
		g_free(known->trail);
	g_free(known);
}

void known_chains_free(struct known_chains *chains)
{
	for (size_t i = 0; chains && i < G_N_ELEMENTS(chains->slots); i++)
		known_chain_free(chains->slots[i].known);
	g_free(chains);
}

static uint32_t hash_of(const struct chain_key *key, const uint64_t *callers)
{
	uint64_t hash = key->leaf_function + ((uintptr_t)key->leaf_rule << 16) +
			((uintptr_t)key->process << 8) + key->link_register * 3;

	for (size_t i = 0; i < key->caller_count; i++)
		hash = (hash << 5 | hash >> 59) + callers[i];
	return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static size_t size_of(const struct stack_trail *trail)
{
	return offsetof(struct stack_trail, frames) + trail->count * sizeof(*trail->frames);
}

static void repeat_walk(const struct known_chain *known, struct stack_walk *walk,
			const struct stack_frame *leaf)
{
	for (size_t i = 0; i < known->record.binary_count; i++)
		known->record.compared[i].binary->fit.compared += known->record.compared[i].count;
	if (walk->trail) {
		memcpy(walk->trail, known->trail, size_of(known->trail));
		walk->trail->frames[0].address = leaf->address;
		walk->trail->frames[0].into_function = leaf->site->into_function;
	}
}

static bool is_same(const struct known_chain *known, const struct chain_search *search,
		    uint64_t time)
{
	return known && memcmp(&known->key, &search->key, sizeof(known->key)) == 0 &&
	       time >= known->record.from_time && time < known->record.until_time &&
	       memcmp(known->callers, search->callers,
		      search->key.caller_count * sizeof(uint64_t)) == 0;
}

const struct known_chain *known_chains_find(struct known_chains *chains, struct stack_walk *walk,
					    const struct frame_pointer_chain *chain,
					    const struct stack_totals *totals,
					    struct chain_search *ret_search)
{
	ret_search->slot = NULL;
	if (chains->chains_to_pass) {
		chains->chains_to_pass--;
		return NULL;
	}

	const struct stack_frame leaf = stack_walk_frame(walk, chain->frames[0], true);

	/* The last three make the sample's own address or length matter. */
	if (chain->count > MOST_FRAMES || chain->uprobe || chain->limit_reached || walk->misfit_in)
		return NULL;

	ret_search->callers = chain->frames + 1;
	ret_search->key = (struct chain_key){
		.totals = totals,
		.process = walk->viewpoint->process,
		.leaf_in = walk->leaf_in,
		.leaf_mapping = leaf.mapping,
		.leaf_rule = leaf.site->rule,
		.leaf_function = leaf.address - (leaf.site->rule ? leaf.site->into_function : 0),
		.link_register = chain->link_register,
		.caller_count = (uint32_t)chain->count - 1,
		.leaf_use = leaf.site->frame_pointer,
		.in_first_thread = walk->sample->tid == walk->sample->pid,
	};

	const uint32_t hash = hash_of(&ret_search->key, ret_search->callers);
	struct chain_slot *slot = &chains->slots[hash >> (32 - KNOWN_CHAIN_BITS)];

	if (slot->known_hash == hash && is_same(slot->known, ret_search, walk->viewpoint->time)) {
		repeat_walk(slot->known, walk, &leaf);
		chains->excess_misses -= chains->excess_misses > 0;
		return slot->known;
	}
	if (++chains->excess_misses == MOST_EXCESS_MISSES) {
		chains->excess_misses = 0;
		chains->chains_to_pass = PAUSE_CHAINS;
	}
	if (slot->latest_hash == hash)
		ret_search->slot = slot;
	slot->latest_hash = hash;
	return NULL;
}

void known_chains_add(const struct chain_search *search, const struct stack_walk *walk,
		      const struct chain_effects *effects)
{
	struct known_chain *known;

	/* An address that does not fit its file is evidence each time. */
	if (!search->slot || walk->misfit_in || walk->record.overflowed)
		return;

	known_chain_free(search->slot->known);
	search->slot->known_hash = search->slot->latest_hash;
	known = search->slot->known =
		g_malloc(sizeof(*known) + search->key.caller_count * sizeof(uint64_t));
	*known = (struct known_chain){
		.key = search->key,
		.record = walk->record,
		.effects = *effects,
		.trail = walk->trail ? g_memdup2(walk->trail, size_of(walk->trail)) : NULL,
	};
	memcpy(known->callers, search->callers, search->key.caller_count * sizeof(uint64_t));
}
