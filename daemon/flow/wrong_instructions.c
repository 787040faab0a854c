#include "flow/wrong_instructions.h"

#include <inttypes.h>

#include "base/each.h"
#include "base/search.h"
#include "flow/guess_search.h"

/* The search stops here, and what is left is reported where the trace went wrong. */
#define MAX_STEPS 40000000
#define MAX_EXPLANATIONS 64

static const char *describe_guess(struct images *images, const struct explanation *explanation)
{
	static const char *const instead[] = {
		[GUESS_NO_BRANCH] = "ran straight on",
		[GUESS_CONDITIONAL] = "took a conditional branch",
		[GUESS_INDIRECT] = "returned or branched through a register",
	};
	const struct guess *guess = &explanation->guess;
	const uint64_t target = guess->target + explanation->failure->first.bias;
	struct instruction instruction = { 0 };

	blocks_instruction(guess->blocks, guess->address, &instruction);
	return images_text(images, "the file has %s here, but the trace fits if execution %s",
			   instruction_name(&instruction),
			   instead[guess->kind]
				   ?: images_text(images, "jumped to %#" PRIx64, target));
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
				   "the trace has an exception or sync point at %#" PRIx64
				   ", which the file does not lead to from here",
				   found->traced);
	case CONFLICT_NO_ATOM:
		return "the file has a conditional branch here, "
		       "but the trace has no outcome for it";
	case CONFLICT_ENDLESS_LOOP:
		return "the file loops for ever here, but the trace goes on";
	case CONFLICT_NULL_TARGET:
		return "the file branches to address 0 here, but the trace has no fault there";
	case CONFLICT_AFTER_RETURN:
		return "the trace stops fitting after the code that starts here has returned";
	default:
		return "the file has no instruction here, but the trace runs on";
	}
}

static void add_example(struct images *images, const struct explanation *explanation,
			struct pv_tally *tally)
{
	const struct contradiction *found = &explanation->failure->first;
	struct pv_location *example = pv_tally_add(tally, explanation->count, &found->where);

	if (!example)
		return;

	if (explanation->score > 0)
		example->address = explanation->guess.address + found->bias;
	example->detail = explanation->score > 0 ? describe_guess(images, explanation)
						 : describe_conflict(images, found);
}

static int compare_by_count(const void *left, const void *right)
{
	const struct explanation *a = left;
	const struct explanation *b = right;

	return COMPARE(b->count, a->count);
}

/* Failures that no guess accounts for are charged to where they showed. */
static void add_unexplained(const struct guess_search *search, GArray *explanations)
{
	g_autoptr(GHashTable) index_by_address = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < search->failures->len; i++) {
		const struct failed_stretch *failure = search->failures->pdata[i];
		void *key = GSIZE_TO_POINTER(failure->first.where.address - failure->first.bias);
		const struct explanation fresh = { .failure = failure, .count = failure->count };
		void *index;

		if (search->scores[i] > 0)
			continue;
		if (g_hash_table_lookup_extended(index_by_address, key, NULL, &index)) {
			g_array_index(explanations, struct explanation, GPOINTER_TO_SIZE(index))
				.count += failure->count;
		} else {
			g_hash_table_insert(index_by_address, key,
					    GSIZE_TO_POINTER(explanations->len));
			g_array_append_val(explanations, fresh);
		}
	}
}

struct wrong_instructions wrong_instructions_find(const struct flow_evidence *evidence,
						  const GPtrArray *failures)
{
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct explanation));
	AUTO(guess_search) search = guess_search_new(evidence, failures, MAX_STEPS);
	struct wrong_instructions wrong = { 0 };
	struct explanation next;

	while (list->len < MAX_EXPLANATIONS && guess_search_next(search, &next))
		g_array_append_val(list, next);
	add_unexplained(search, list);

	g_array_sort(list, compare_by_count);
	wrong.sites = list->len;
	FOR_EACH_IN_ARRAY (const struct explanation, explanation, list) {
		const bool explained = explanation->score > 0;
		const bool recurs = explanation->count > 1 ||
				    (explained && guess_search_recurs(search, explanation));

		add_example(evidence->images, explanation, &wrong.tally);
		wrong.most_explained = MAX(wrong.most_explained, explained * explanation->count);
		wrong.repeated += recurs * explanation->count;
		wrong.recurring |= explained && recurs;
	}
	return wrong;
}
