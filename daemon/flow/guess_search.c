#include "flow/guess_search.h"

#include "flow/guesses.h"

/* A guess is scored on at most so many failures, and as many passed stretches. */
#define MAX_SCORED 256
/* A guess that is needed only so often in a stretch may be making up for damage. */
#define CHANCE_GUESS_RUNS 2
#define PACKET_ATOMS 6 /* in one byte of Intel PT */

/* The stretches that pass through straight-line code, by where that code ends. */
struct routes {
	GHashTable *failures; /* each a GArray of indexes */
	GHashTable *passed;
	const GPtrArray *all_passed;
};

struct guess_trial {
	struct guess_search *search;
	const struct routes *routes;
	struct explanation best;
};

static bool is_explained(const struct guess_search *search, size_t index)
{
	return search->scores[index] > 0;
}

static const struct failed_stretch *failure_at(const struct guess_search *search, size_t index)
{
	return g_ptr_array_index(search->failures, index);
}

static enum replay_result try_on(struct guess_search *search, const struct guess *guess,
				 const struct stretch *stretch)
{
	return replay_stretch(&(struct replay){ .guess = guess, .steps = &search->steps }, stretch);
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

static void note_route(void *context, struct blocks *blocks, const struct block *block)
{
	const struct route_note *note = context;
	void *key;
	GArray *indexes;

	if (blocks != note->blocks)
		return;

	key = route_key(blocks, block);
	indexes = g_hash_table_lookup(note->table, key);
	if (!indexes) {
		indexes = g_array_new(false, false, sizeof(uint32_t));
		g_hash_table_insert(note->table, key, indexes);
	}
	if (!indexes->len || g_array_index(indexes, uint32_t, indexes->len - 1) != note->index)
		g_array_append_val(indexes, note->index);
}

static void destroy_routes(void *owned)
{
	struct routes *routes = owned;

	g_hash_table_unref(routes->failures);
	g_hash_table_unref(routes->passed);
	g_free(routes);
}

static const struct routes *routes_of(struct guess_search *search, struct blocks *blocks)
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
			replay_stretch(&replay, failure_at(search, note.index)->first.stretch);
	for (note = (struct route_note){ blocks, routes->passed, 0 };
	     routes->all_passed && note.index < routes->all_passed->len; note.index++)
		replay_stretch(&replay, g_ptr_array_index(routes->all_passed, note.index));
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

static double score_of(const struct guess_trial *trial, const struct guess *guess)
{
	struct guess_search *search = trial->search;
	const GArray *failures = routes_through(trial->routes->failures, guess);
	const GArray *passed = routes_through(trial->routes->passed, guess);
	const size_t scored = failures ? MIN(failures->len, MAX_SCORED) : 0;
	double value = 0;

	if (!scored)
		return 0;

	for (size_t i = 0; i < scored; i++) {
		const uint32_t index =
			g_array_index(failures, uint32_t, i * failures->len / scored);

		if (!is_explained(search, index))
			value += failure_points[try_on(search, guess,
						       failure_at(search, index)->first.stretch)];
	}
	value = value * failures->len / (double)scored + guess_prior(guess);

	for (size_t i = 0; passed && i < MIN(passed->len, MAX_SCORED); i++) {
		const struct stretch *stretch = g_ptr_array_index(
			trial->routes->all_passed, g_array_index(passed, uint32_t, i));

		value += passed_points[try_on(search, guess, stretch)] -
			 passed_points[try_on(search, NULL, stretch)];
	}
	return value;
}

static void consider(void *context, const struct guess *guess)
{
	struct guess_trial *trial = context;
	double value;

	if (trial->search->steps > trial->search->max_steps ||
	    try_on(trial->search, guess, trial->best.failure->first.stretch) < REPLAY_AGREES)
		return;

	value = score_of(trial, guess);
	if (value > trial->best.score) {
		trial->best.guess = *guess;
		trial->best.score = value;
	}
}

static bool guess_for(struct guess_search *search, const struct failed_stretch *failure,
		      struct explanation *ret)
{
	const struct contradiction *found = &failure->first;
	struct guess_trial trial = { search,
				     routes_of(search, found->blocks),
				     { .failure = failure } };

	guesses_make(found, GUESSES_LIKELY, &search->steps, consider, &trial);
	if (trial.best.score <= 0 && search->steps < search->max_steps / 2)
		guesses_make(found, GUESSES_UNLIKELY, &search->steps, consider, &trial);
	*ret = trial.best;
	return trial.best.score > 0;
}

/* Short stretches leave the fewest ways to explain them. */
static bool is_better_start(const struct failed_stretch *a, const struct failed_stretch *b)
{
	return a->count * (b->first.stretch->atom_count + 4) >
	       b->count * (a->first.stretch->atom_count + 4);
}

static const struct failed_stretch *take_start(struct guess_search *search)
{
	const size_t none = search->failures->len;
	size_t best = none;

	search->steps += none;
	for (size_t i = 0; i < none; i++)
		if (!is_explained(search, i) && !search->tried[i] &&
		    failure_at(search, i)->first.stretch &&
		    (best == none ||
		     is_better_start(failure_at(search, i), failure_at(search, best))))
			best = i;
	if (best == none)
		return NULL;

	search->tried[best] = true;
	return failure_at(search, best);
}

bool guess_search_next(struct guess_search *search, struct explanation *ret)
{
	const struct failed_stretch *start;
	const GArray *failures;

	do {
		start = search->steps < search->max_steps ? take_start(search) : NULL;
		if (!start)
			return false;
	} while (!guess_for(search, start, ret));

	failures = routes_through(routes_of(search, ret->guess.blocks)->failures, &ret->guess);
	for (size_t i = 0; failures && i < failures->len; i++) {
		const uint32_t index = g_array_index(failures, uint32_t, i);
		const struct failed_stretch *failure = failure_at(search, index);

		if (!is_explained(search, index) &&
		    try_on(search, &ret->guess, failure->first.stretch) != REPLAY_FAILS) {
			search->scores[index] = ret->score;
			ret->count += failure->count;
		}
	}
	return true;
}

/* With `dropped` atoms from `at` on replaced by the `added` lowest bits of `atoms`. */
static bool fits_if_spliced(struct guess_search *search, const struct stretch *stretch, uint32_t at,
			    uint32_t dropped, uint32_t added, uint32_t atoms)
{
	g_autofree struct stretch *mended = g_malloc0(stretch_bytes(stretch) + sizeof(uint64_t));

	*mended = *stretch;
	mended->atom_count += added - dropped;
	for (uint32_t i = 0; i < mended->atom_count; i++) {
		const bool taken = i < at	    ? stretch_atom(stretch, i)
				   : i < at + added ? atoms >> (i - at) & 1
						    : stretch_atom(stretch, i + dropped - added);

		mended->words[i / 64] |= (uint64_t)taken << i % 64;
	}
	memcpy(stretch_returns(mended), stretch_returns(stretch),
	       stretch->return_count * sizeof(struct code_address));
	return try_on(search, NULL, mended) >= REPLAY_AGREES;
}

/*
 * One flipped bit of trace turns an atom. Or it moves the bit that marks where a packet's atoms
 * start, and so adds or drops some that are not taken, and then one that is.
 */
static bool one_flipped_bit_explains(struct guess_search *search, const struct stretch *stretch)
{
	for (uint32_t at = 0; at < stretch->atom_count; at++) {
		uint32_t run = 1;

		while (at + run < stretch->atom_count && !stretch_atom(stretch, at + run - 1))
			run++;
		if (fits_if_spliced(search, stretch, at, 1, 1, !stretch_atom(stretch, at)) ||
		    (run <= PACKET_ATOMS && fits_if_spliced(search, stretch, at, run, 0, 0)))
			return true;
		for (uint32_t lost = 1; lost <= PACKET_ATOMS; lost++)
			if (fits_if_spliced(search, stretch, at, 0, lost, 1U << (lost - 1)))
				return true;
	}
	return false;
}

bool guess_search_recurs(struct guess_search *search, const struct explanation *explanation)
{
	const struct stretch *stretch = explanation->failure->first.stretch;
	const struct replay at_first = { .guess = &explanation->guess,
					 .most_guess_runs = CHANCE_GUESS_RUNS,
					 .steps = &search->steps };

	return search->steps < search->max_steps &&
	       replay_stretch(&at_first, stretch) == REPLAY_FAILS &&
	       !one_flipped_bit_explains(search, stretch);
}

struct guess_search *guess_search_new(const struct flow_evidence *evidence,
				      const GPtrArray *failures, uint64_t max_steps)
{
	struct guess_search *search = g_new(struct guess_search, 1);

	*search = (struct guess_search){
		.evidence = evidence,
		.failures = failures,
		.scores = g_new0(double, failures->len),
		.tried = g_new0(bool, failures->len),
		.routes_by_blocks = g_hash_table_new_full(NULL, NULL, NULL, destroy_routes),
		.max_steps = max_steps,
	};
	return search;
}

void guess_search_free(struct guess_search *search)
{
	if (!search)
		return;

	g_hash_table_unref(search->routes_by_blocks);
	g_free(search->scores);
	g_free(search->tried);
	g_free(search);
}
