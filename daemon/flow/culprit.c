#include "flow/culprit.h"

#include <inttypes.h>

#include "flow/culprit_search.h"

/* The search stops here, and what is left is reported where the trace went wrong. */
#define MAX_STEPS 40000000
#define MAX_CULPRITS 64

struct flow_culprit {
	const struct failed_stretch *failure; /* one that it accounts for */
	uint64_t count;
	bool guessed;
	struct guess guess;
};

static const char *describe_guess(struct images *images, const struct flow_culprit *culprit)
{
	const struct guess *guess = &culprit->guess;
	const uint64_t target = guess->target + culprit->failure->first.bias;
	const char *instead = NULL;
	struct instruction instruction;
	uint32_t opcode = 0;

	blocks_opcode(guess->blocks, guess->address, &opcode);
	instruction = a64_decode(opcode);
	if (guess->kind == GUESS_NO_BRANCH)
		instead = "ran straight on";
	else if (guess->kind == GUESS_INDIRECT)
		instead = "returned or branched through a register";
	else if (guess->kind == GUESS_CONDITIONAL)
		instead = "took a conditional branch";
	else
		instead = images_text(images, "%s %#" PRIx64,
				      guess->kind == GUESS_CALL ? "called" : "jumped to", target);
	return images_text(images, "the file has %s here, but the trace fits if execution %s",
			   instruction_name(&instruction), instead);
}

static const char *describe_conflict(struct images *images, const struct contradiction *found)
{
	switch (found->conflict) {
	case CONFLICT_NOT_TAKEN:
		return "the file always branches here, but the trace says that execution did not";
	case CONFLICT_NO_TARGET:
		return "the file branches through a register here, but the trace gives no target";
	case CONFLICT_OTHER_ADDRESS:
		return images_text(images,
				   "the file leads from here to %#" PRIx64
				   ", but the trace goes on at %#" PRIx64,
				   found->expected, found->traced);
	case CONFLICT_STRAY_EXCEPTION:
		return images_text(images,
				   "the trace has an exception at %#" PRIx64
				   ", which the file does not lead to from here",
				   found->traced);
	default:
		return "the file has no instruction here, but the trace runs on";
	}
}

static void add_example(struct images *images, const struct flow_culprit *culprit,
			struct pv_tally *tally)
{
	const struct contradiction *found = &culprit->failure->first;
	struct pv_location *example = pv_tally_add(tally, culprit->count, &found->where);

	if (!example)
		return;

	if (culprit->guessed)
		example->address = culprit->guess.address + found->bias;
	example->detail = culprit->guessed ? describe_guess(images, culprit)
					   : describe_conflict(images, found);
}

static int compare_by_count(const void *left, const void *right)
{
	const struct flow_culprit *a = left;
	const struct flow_culprit *b = right;

	return (a->count < b->count) - (a->count > b->count);
}

/* Failures that no guess accounts for are charged to where they showed. */
static void add_unexplained(const struct culprit_search *search, GArray *culprits)
{
	g_autoptr(GHashTable) index_by_address = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < search->failures->len; i++) {
		const struct failed_stretch *failure = g_ptr_array_index(search->failures, i);
		void *key = GSIZE_TO_POINTER(failure->first.where.address - failure->first.bias);
		const struct flow_culprit fresh = { failure, failure->count, false, { 0 } };
		void *index;

		if (search->explained[i])
			continue;
		if (g_hash_table_lookup_extended(index_by_address, key, NULL, &index)) {
			g_array_index(culprits, struct flow_culprit, GPOINTER_TO_SIZE(index))
				.count += failure->count;
		} else {
			g_hash_table_insert(index_by_address, key, GSIZE_TO_POINTER(culprits->len));
			g_array_append_val(culprits, fresh);
		}
	}
}

uint64_t culprits_find(const struct flow_evidence *evidence, const GPtrArray *failures,
		       struct pv_tally *ret_tally)
{
	g_autoptr(GArray) culprits = g_array_new(false, false, sizeof(struct flow_culprit));
	AUTO(culprit_search) search = culprit_search_new(evidence, failures, MAX_STEPS);
	struct flow_culprit culprit = { .guessed = true };

	while (culprits->len < MAX_CULPRITS &&
	       culprit_search_next(search, &culprit.guess, &culprit.failure, &culprit.count))
		g_array_append_val(culprits, culprit);
	add_unexplained(search, culprits);

	g_array_sort(culprits, compare_by_count);
	for (size_t i = 0; i < culprits->len; i++)
		add_example(evidence->images, &g_array_index(culprits, struct flow_culprit, i),
			    ret_tally);
	return culprits->len;
}
