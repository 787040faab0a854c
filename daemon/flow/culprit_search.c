#include "flow/culprit_search.h"

/* How far a guessed jump may go where no symbol gives the bounds of the function. */
#define REACH_BYTES 2048
#define MAX_FUNCTION_BYTES 32768
/* A guess is scored on at most so many failures, and as many passed stretches. */
#define MAX_SCORED 256

/* The stretches that pass through straight-line code, by where that code ends. */
struct routes {
	GHashTable *failures; /* each a GArray of indexes */
	GHashTable *passed;
	const GPtrArray *all_passed;
};

struct scored_guess {
	struct guess guess;
	double value;
};

struct guess_trial {
	struct culprit_search *search;
	const struct routes *routes;
	const struct failed_stretch *failure;
	struct scored_guess best;
};

static const struct failed_stretch *failure_at(const struct culprit_search *search, size_t index)
{
	return g_ptr_array_index(search->failures, index);
}

static enum replay_result try_on(struct culprit_search *search, const struct guess *guess,
				 const struct stretch *stretch)
{
	return replay_stretch(&(struct replay){ .guess = guess, .steps = &search->steps },
			      guess->blocks, stretch);
}

/* Long code is cut into blocks at places that depend on where it was entered; its end does not. */
static void *route_key(struct blocks *blocks, const struct block *block)
{
	const struct block *next;

	while (block->end == BLOCK_GOES_ON && (next = blocks_at(blocks, block_limit(block))))
		block = next;
	return GSIZE_TO_POINTER(block_limit(block));
}

struct route_note {
	struct blocks *blocks;
	GHashTable *table;
	uint32_t index;
};

static void note_route(void *context, const struct block *block)
{
	const struct route_note *note = context;
	void *key = route_key(note->blocks, block);
	GArray *indexes = g_hash_table_lookup(note->table, key);

	if (!indexes) {
		indexes = g_array_new(false, false, sizeof(uint32_t));
		g_hash_table_insert(note->table, key, indexes);
	}
	if (!indexes->len || g_array_index(indexes, uint32_t, indexes->len - 1) != note->index)
		g_array_append_val(indexes, note->index);
}

static void routes_free(void *owned)
{
	struct routes *routes = owned;

	g_hash_table_unref(routes->failures);
	g_hash_table_unref(routes->passed);
	g_free(routes);
}

static const struct routes *routes_of(struct culprit_search *search, struct blocks *blocks)
{
	struct routes *routes = g_hash_table_lookup(search->routes_by_blocks, blocks);
	struct route_note note;
	const struct replay replay = { .visit = note_route,
				       .context = &note,
				       .steps = &search->steps };

	if (routes)
		return routes;

	routes = g_new(struct routes, 1);
	routes->failures = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	routes->passed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	routes->all_passed = g_hash_table_lookup(search->evidence->passed_by_blocks, blocks);
	g_hash_table_insert(search->routes_by_blocks, blocks, routes);

	for (note = (struct route_note){ blocks, routes->failures, 0 };
	     note.index < search->failures->len; note.index++)
		if (failure_at(search, note.index)->first.blocks == blocks)
			replay_stretch(&replay, blocks,
				       failure_at(search, note.index)->first.stretch);
	for (note = (struct route_note){ blocks, routes->passed, 0 };
	     routes->all_passed && note.index < routes->all_passed->len; note.index++)
		replay_stretch(&replay, blocks, g_ptr_array_index(routes->all_passed, note.index));
	return routes;
}

static const GArray *routes_through(GHashTable *table, const struct guess *guess)
{
	const struct block *block = blocks_at(guess->blocks, guess->address);

	return g_hash_table_lookup(table, route_key(guess->blocks, block));
}

/* By enum replay_result. A failure that a guess leaves failing counts against it. */
static const double failure_points[] = { -0.5, 0.2, 1, 1.5 };
/* The true change breaks no stretch that really passed, so breaking one costs many points. */
static const double passed_points[] = { -3, -0.3, 0, 0.5 };

/* Kernels and tracers turn jumps and calls into NOPs and back; anything else is rarer. */
static double prior(const struct guess *guess)
{
	uint32_t opcode = 0;
	struct instruction instruction;

	blocks_opcode(guess->blocks, guess->address, &opcode);
	instruction = a64_decode(opcode);
	if (guess->kind != GUESS_NO_BRANCH)
		return instruction.no_op ? 0.4 : 0.1;
	return instruction.kind == INSTRUCTION_DIRECT && !instruction.conditional
		       ? (instruction.call ? 0.3 : 0.4)
		       : -1;
}

static double score_of(const struct guess_trial *trial, const struct guess *guess)
{
	struct culprit_search *search = trial->search;
	const GArray *failures = routes_through(trial->routes->failures, guess);
	const GArray *passed = routes_through(trial->routes->passed, guess);
	const struct replay as_it_is = { .steps = &search->steps };
	const size_t scored = MIN(failures->len, MAX_SCORED);
	double value = 0;

	for (size_t i = 0; i < scored; i++) {
		const uint32_t index =
			g_array_index(failures, uint32_t, i * failures->len / scored);

		if (!search->explained[index])
			value += failure_points[try_on(search, guess,
						       failure_at(search, index)->first.stretch)];
	}
	value = value * failures->len / (double)scored + prior(guess);

	for (size_t i = 0; passed && i < MIN(passed->len, MAX_SCORED); i++) {
		const struct stretch *stretch = g_ptr_array_index(
			trial->routes->all_passed, g_array_index(passed, uint32_t, i));

		value += passed_points[try_on(search, guess, stretch)] -
			 passed_points[replay_stretch(&as_it_is, guess->blocks, stretch)];
	}
	return value;
}

static void consider(struct guess_trial *trial, enum guess_kind kind, uint64_t address,
		     uint64_t target)
{
	const struct guess guess = { trial->failure->first.blocks, address, kind, target };
	double value;

	if (trial->search->steps > trial->search->max_steps ||
	    try_on(trial->search, &guess, trial->failure->first.stretch) < REPLAY_AGREES)
		return;

	value = score_of(trial, &guess);
	if (value > trial->best.value)
		trial->best = (struct scored_guess){ guess, value };
}

static void consider_targets(struct guess_trial *trial, enum guess_kind kind, uint64_t address)
{
	const struct contradiction *found = &trial->failure->first;
	const struct symbol *function = symbol_at(found->blocks->window.image->file, address);
	const bool bounded = function && function->size && function->size <= MAX_FUNCTION_BYTES;
	const uint64_t first = bounded ? function->start : address - MIN(address, REACH_BYTES);
	const uint64_t limit = bounded ? function->start + function->size : address + REACH_BYTES;

	for (uint64_t target = first; target < limit; target += 4)
		consider(trial, kind, address, target);
	if (found->stretch->ending != STRETCH_ENDS_OPEN)
		consider(trial, kind, address, found->stretch->end);
}

static void consider_instruction(struct guess_trial *trial, uint64_t address)
{
	uint32_t opcode = 0;
	struct instruction instruction;

	blocks_opcode(trial->failure->first.blocks, address, &opcode);
	instruction = a64_decode(opcode);
	if (instruction.no_op) {
		consider_targets(trial, GUESS_JUMP, address);
	} else if (instruction_is_branch(&instruction)) {
		consider(trial, GUESS_NO_BRANCH, address, 0);
		if (instruction.kind != INSTRUCTION_DIRECT || instruction.conditional ||
		    instruction.call)
			return;
		consider(trial, GUESS_INDIRECT, address, 0);
		consider_targets(trial, GUESS_CONDITIONAL, address);
		consider_targets(trial, GUESS_JUMP, address);
	}
}

static void note_instructions(void *context, const struct block *block)
{
	/* From the end back, as far as no other block with that end has been. */
	for (uint64_t at = block_limit(block); at > block->start; at -= 4)
		if (!g_hash_table_add(context, GSIZE_TO_POINTER(at - 4)))
			return;
}

static int compare_addresses(const void *left, const void *right)
{
	return (left > right) - (left < right);
}

static bool guess_for(struct culprit_search *search, const struct failed_stretch *failure,
		      struct guess *ret)
{
	struct guess_trial trial = {
		search, routes_of(search, failure->first.blocks), failure, { { 0 }, 0 }
	};
	g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
	g_autoptr(GList) addresses = NULL;

	replay_stretch(&(struct replay){ .visit = note_instructions,
					 .context = walked,
					 .steps = &search->steps },
		       failure->first.blocks, failure->first.stretch);
	addresses = g_list_sort(g_hash_table_get_keys(walked), compare_addresses);
	for (const GList *item = addresses; item; item = item->next)
		consider_instruction(&trial, GPOINTER_TO_SIZE(item->data));

	*ret = trial.best.guess;
	return trial.best.value > 0;
}

/* Short stretches leave the fewest ways to explain them. */
static bool is_better_start(const struct failed_stretch *a, const struct failed_stretch *b)
{
	return a->count * (b->first.stretch->atom_count + 4) >
	       b->count * (a->first.stretch->atom_count + 4);
}

static const struct failed_stretch *take_start(struct culprit_search *search)
{
	const size_t none = search->failures->len;
	size_t best = none;

	search->steps += none;
	for (size_t i = 0; i < none; i++)
		if (!search->explained[i] && !search->tried[i] &&
		    failure_at(search, i)->first.stretch &&
		    (best == none ||
		     is_better_start(failure_at(search, i), failure_at(search, best))))
			best = i;
	if (best == none)
		return NULL;

	search->tried[best] = true;
	return failure_at(search, best);
}

bool culprit_search_next(struct culprit_search *search, struct guess *ret_guess,
			 const struct failed_stretch **ret_failure, uint64_t *ret_count)
{
	const GArray *failures;

	do {
		*ret_failure = search->steps < search->max_steps ? take_start(search) : NULL;
		if (!*ret_failure)
			return false;
	} while (!guess_for(search, *ret_failure, ret_guess));

	*ret_count = 0;
	failures = routes_through(routes_of(search, ret_guess->blocks)->failures, ret_guess);
	for (size_t i = 0; i < failures->len; i++) {
		const uint32_t index = g_array_index(failures, uint32_t, i);
		const struct failed_stretch *failure = failure_at(search, index);

		if (!search->explained[index] &&
		    try_on(search, ret_guess, failure->first.stretch) != REPLAY_FAILS) {
			search->explained[index] = true;
			*ret_count += failure->count;
		}
	}
	return true;
}

struct culprit_search *culprit_search_new(const struct flow_evidence *evidence,
					  const GPtrArray *failures, uint64_t max_steps)
{
	struct culprit_search *search = g_new(struct culprit_search, 1);

	*search = (struct culprit_search){
		.evidence = evidence,
		.failures = failures,
		.explained = g_new0(bool, failures->len),
		.tried = g_new0(bool, failures->len),
		.routes_by_blocks = g_hash_table_new_full(NULL, NULL, NULL, routes_free),
		.max_steps = max_steps,
	};
	return search;
}

void culprit_search_free(struct culprit_search *search)
{
	g_hash_table_unref(search->routes_by_blocks);
	g_free(search->explained);
	g_free(search->tried);
	g_free(search);
}
