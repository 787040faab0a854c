#include "flow/evidence.h"

#include <inttypes.h>

#include "base/table_memory.h"

/* This bounds memory. Past it, contradictions are still counted, but do not help to locate. */
#define MAX_FAILURES 16384

static unsigned hash_failure(const void *key)
{
	const struct contradiction *found = &((const struct failed_stretch *)key)->first;

	return (unsigned)(found->stretch
				  ? XXH3_64bits(found->stretch, stretch_bytes(found->stretch))
				  : (found->where.address - found->bias) / 2);
}

static int failures_equal(const void *left, const void *right)
{
	const struct contradiction *a = &((const struct failed_stretch *)left)->first;
	const struct contradiction *b = &((const struct failed_stretch *)right)->first;

	if (!a->stretch || !b->stretch)
		return a->stretch == b->stretch && a->conflict == b->conflict &&
		       a->where.address - a->bias == b->where.address - b->bias;
	return a->blocks == b->blocks && stretch_bytes(a->stretch) == stretch_bytes(b->stretch) &&
	       memcmp(a->stretch, b->stretch, stretch_bytes(a->stretch)) == 0;
}

static void destroy_failure(void *owned)
{
	struct failed_stretch *failure = owned;

	g_free(failure->first.stretch);
	g_free(failure);
}

static void destroy_image_evidence(void *owned)
{
	struct image_evidence *image = owned;

	g_hash_table_unref(image->failures);
	g_ptr_array_unref(image->failures_in_order);
	g_free(image);
}

void evidence_init(struct flow_evidence *evidence, struct images *images)
{
	*evidence = (struct flow_evidence){
		.images = images,
		.by_image = g_hash_table_new_full(NULL, NULL, NULL, destroy_image_evidence),
		.passed = g_ptr_array_new_with_free_func(g_free),
		.passed_by_blocks =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
	};
}

void evidence_done(struct flow_evidence *evidence)
{
	g_hash_table_unref(evidence->by_image);
	g_hash_table_unref(evidence->passed_by_blocks);
	g_ptr_array_unref(evidence->passed);
}

struct image_evidence *evidence_of(struct flow_evidence *evidence, const struct pv_image *image)
{
	struct image_evidence *found = g_hash_table_lookup(evidence->by_image, image);

	if (!found) {
		found = g_new0(struct image_evidence, 1);
		found->failures = g_hash_table_new(hash_failure, failures_equal);
		found->failures_in_order = g_ptr_array_new_with_free_func(destroy_failure);
		g_hash_table_insert(evidence->by_image, (void *)image, found);
	}
	return found;
}

static void count_backwards(struct flow_evidence *evidence, struct image_evidence *image,
			    const struct contradiction *found)
{
	struct pv_location *example = pv_tally_add(&image->backwards, 1, &found->where);

	if (example)
		example->detail = images_text(evidence->images,
					      "the code leads to %#" PRIx64
					      ", but the trace goes on at %#" PRIx64,
					      found->expected, found->traced);
}

static void note_if_deepest(struct stretch *stretch)
{
	GHashTable *table = stretch->start.blocks->deepest_stretches;
	void *key = GSIZE_TO_POINTER(stretch->start.address);
	const struct stretch *deepest =
		stretch->return_count ? g_hash_table_lookup(table, key) : stretch;

	if (!deepest || deepest->return_count < stretch->return_count)
		g_hash_table_insert(table, key, stretch);
}

void evidence_add_contradiction(struct flow_evidence *evidence, const struct contradiction *found)
{
	struct image_evidence *image = evidence_of(evidence, found->where.mapping->image);
	const struct failed_stretch fresh = { .first = *found, .count = 1 };
	struct failed_stretch *failure = g_hash_table_lookup(image->failures, &fresh);

	image->undecided += found->undecided;
	/* If there is no room to keep it, nothing can tell which of its two images is to blame. */
	if (found->undecided || (!failure && evidence->failure_count >= MAX_FAILURES &&
				 contradiction_spans_images(found))) {
		g_free(found->stretch);
		return;
	}

	image->count++;
	image->firm |= found->firm;
	image->intervals += image->last_interval != evidence->interval;
	image->last_interval = evidence->interval;
	if (found->backwards)
		count_backwards(evidence, image, found);
	if (!failure && (evidence->failure_count < MAX_FAILURES || image->count == 1)) {
		failure = g_memdup2(&fresh, sizeof(fresh));
		g_hash_table_add(image->failures, failure);
		g_ptr_array_add(image->failures_in_order, failure);
		evidence->failure_count++;
		if (found->stretch)
			note_if_deepest(found->stretch);
		return;
	}
	if (failure)
		failure->count++;
	g_free(found->stretch);
}

void evidence_add_passed(struct flow_evidence *evidence, struct stretch *stretch,
			 struct blocks *last_blocks)
{
	if (evidence->passed->len == EVIDENCE_MAX_PASSED) {
		g_free(stretch);
		return;
	}

	g_ptr_array_add(evidence->passed, stretch);
	note_if_deepest(stretch);
	table_append(evidence->passed_by_blocks, stretch->start.blocks, stretch);
	if (last_blocks && last_blocks != stretch->start.blocks)
		table_append(evidence->passed_by_blocks, last_blocks, stretch);
}
