#include "flow/blame.h"

#include "base/each.h"
#include "base/table_memory.h"
#include "flow/guess_search.h"

#define MAX_STEPS 20000000

/* A failure that spans two images, seen as a failure of each. */
struct shared_failure {
	struct failed_stretch *shown; /* as the evidence has it */
	struct failed_stretch at_start;
};

struct blame {
	struct flow_evidence *evidence;
	GPtrArray *shared; /* struct shared_failure */
	GHashTable *suspects; /* by image, a GPtrArray of every failure that it may have caused */
};

static struct failed_stretch seen_from_start(const struct failed_stretch *failure)
{
	struct failed_stretch moved = *failure;
	struct contradiction *found = &moved.first;

	found->conflict = CONFLICT_AFTER_RETURN;
	found->blocks = found->stretch->start.blocks;
	found->bias = found->start_bias;
	found->where.mapping = found->start_mapping;
	found->where.address = found->stretch->start.address + found->start_bias;
	return moved;
}

static const struct pv_image *image_of_failure(const struct failed_stretch *failure)
{
	return failure->first.where.mapping->image;
}

static void collect(struct blame *blame, const struct image_evidence *against)
{
	FOR_EACH_POINTER (struct failed_stretch, failure, against->failures_in_order) {
		struct shared_failure *shared;

		table_append(blame->suspects, image_of_failure(failure), failure);
		if (!contradiction_spans_images(&failure->first))
			continue;
		shared = g_new(struct shared_failure, 1);
		*shared = (struct shared_failure){ failure, seen_from_start(failure) };
		g_ptr_array_add(blame->shared, shared);
		table_append(blame->suspects, image_of_failure(&shared->at_start),
			     &shared->at_start);
	}
}

/* Sets each suspected failure's score, if that has not been done for the image yet. */
static void score_image(struct blame *blame, const struct pv_image *image)
{
	const GPtrArray *failures = g_hash_table_lookup(blame->suspects, image);
	AUTO(guess_search) search = NULL;
	struct explanation explanation;

	if (!failures)
		return;

	search = guess_search_new(blame->evidence, failures, MAX_STEPS);
	while (guess_search_next(search, &explanation))
		;
	for (size_t i = 0; i < failures->len; i++)
		((struct failed_stretch *)failures->pdata[i])->score = search->scores[i];
	g_hash_table_remove(blame->suspects, image);
}

static bool start_is_to_blame(struct blame *blame, const struct shared_failure *shared)
{
	const struct pv_image *first = image_of_failure(&shared->at_start);
	const struct pv_image *last = image_of_failure(shared->shown);
	const bool first_failed = evidence_of(blame->evidence, first)->firm;

	if (first_failed != evidence_of(blame->evidence, last)->firm)
		return first_failed;

	score_image(blame, first);
	score_image(blame, last);
	if (shared->at_start.score != shared->shown->score)
		return shared->at_start.score > shared->shown->score;
	return evidence_of(blame->evidence, first)->count >
	       evidence_of(blame->evidence, last)->count;
}

static void move_to_start(struct flow_evidence *evidence, const struct shared_failure *shared)
{
	struct failed_stretch *failure = shared->shown;
	struct image_evidence *from = evidence_of(evidence, image_of_failure(failure));
	struct image_evidence *to = evidence_of(evidence, image_of_failure(&shared->at_start));
	unsigned index = 0;

	g_ptr_array_find(from->failures_in_order, failure, &index);
	g_ptr_array_add(to->failures_in_order,
			g_ptr_array_steal_index(from->failures_in_order, index));
	g_hash_table_remove(from->failures, failure);
	from->count -= failure->count;
	to->count += failure->count;
	to->intervals = MAX(to->intervals, MIN(from->intervals, to->count));
	from->intervals = MIN(from->intervals, from->count);
	*failure = shared->at_start;
}

void blame_assign(struct flow_evidence *evidence)
{
	g_autoptr(GPtrArray) shared = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) moving = g_ptr_array_new();
	g_autoptr(GHashTable) suspects =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	struct blame blame = { evidence, shared, suspects };

	FOR_EACH_POINTER (const struct image, image, evidence->images->list) {
		const struct image_evidence *against =
			g_hash_table_lookup(evidence->by_image, image);

		if (against)
			collect(&blame, against);
	}
	for (size_t i = 0; i < shared->len; i++)
		if (start_is_to_blame(&blame, shared->pdata[i]))
			g_ptr_array_add(moving, shared->pdata[i]);
	for (size_t i = 0; i < moving->len; i++)
		move_to_start(evidence, moving->pdata[i]);
}
