#include "flow/verifier.h"

#include "base/each.h"
#include "flow/blame.h"
#include "flow/wrong_instructions.h"

/* Patches leave nearly all code alone, whereas another build fails wherever the trace goes. */
#define WIDESPREAD_SITES 5
#define WIDESPREAD_FAILURES_PER_1000_BRANCHES 10

/* Damage that is denser than this leaves invalid packets all through the trace. */
#define DENSE_FAILURES_PER_1000_BRANCHES 5
/* Hardware has been seen to mismatch once in 10^9 instructions. This allows ten times as much. */
#define BRANCHES_PER_STRAY_MISMATCH 20000000
/* One damaged byte can fail a few stretches before the next sync point. */
#define FAILURES_PER_STRAY_MISMATCH 4
/* A wrong image leaves wrong return addresses, on which other images now and then fail. */
#define SPILL_RATIO 20

static unsigned hash_blocks(const void *key)
{
	const struct blocks *blocks = key;

	return g_direct_hash(blocks->window.range) + (unsigned)blocks->linked.start;
}

static int blocks_equal(const void *left, const void *right)
{
	const struct blocks *a = left;
	const struct blocks *b = right;

	return a->window.image == b->window.image && a->window.range == b->window.range &&
	       a->linked.start == b->linked.start && a->linked.size == b->linked.size &&
	       flow_rules_equal(&a->rules, &b->rules);
}

void flow_verifier_init(struct flow_verifier *verifier, struct processes *processes,
			const struct trace_observer *observer, struct trace_totals *totals)
{
	*verifier = (struct flow_verifier){
		.processes = processes,
		.observer = observer,
		.totals = totals,
		.counts = g_new0(struct branch_counts, processes->images->list->len),
		.image_count = processes->images->list->len,
		.blocks_by_code = g_hash_table_new_full(hash_blocks, blocks_equal,
							(GDestroyNotify)blocks_free, NULL),
	};
	evidence_init(&verifier->evidence, processes->images);
}

void flow_verifier_done(struct flow_verifier *verifier)
{
	evidence_done(&verifier->evidence);
	g_hash_table_unref(verifier->blocks_by_code);
	g_free(verifier->counts);
}

void flow_verifier_count(const struct flow_verifier *verifier)
{
	for (size_t i = 0; i < verifier->image_count; i++) {
		struct image *image = verifier->processes->images->list->pdata[i];

		image->trace_branches += verifier->counts[i].all;
		image->followed_trace_branches += verifier->counts[i].followed;
	}
}

void flow_verifier_limit_blocks(struct flow_verifier *verifier, size_t most)
{
	size_t count = 0;
	void *blocks;

	FOR_EACH_IN_TABLE (verifier->blocks_by_code, &blocks, NULL)
		count += ((const struct blocks *)blocks)->count;
	if (count > most)
		g_hash_table_remove_all(verifier->blocks_by_code);
}

struct blocks *flow_verifier_blocks(struct flow_verifier *verifier,
				    const struct address_range *range,
				    const struct flow_rules *rules)
{
	const struct blocks wanted = { .window = range->window,
				       .rules = *rules,
				       .linked = { range->start - range->window.bias,
						   range->size } };
	struct blocks *blocks = g_hash_table_lookup(verifier->blocks_by_code, &wanted);

	if (!blocks) {
		blocks = blocks_new(&range->window, rules);
		blocks->linked = wanted.linked;
		g_hash_table_add(verifier->blocks_by_code, blocks);
	}
	return blocks;
}

/* The evidence against the image that is most surely wrong, or NULL. */
static const struct image_evidence *find_worst(const struct flow_evidence *evidence)
{
	const struct image_evidence *worst = NULL;
	double worst_measure = 0;

	FOR_EACH_POINTER (const struct image, image, evidence->images->list) {
		const struct image_evidence *against =
			g_hash_table_lookup(evidence->by_image, image);
		double measure;

		if (!against || !against->count)
			continue;
		measure = (double)against->count;
		if (!against->firm)
			measure /= (double)MAX(image->followed_trace_branches, 1);
		if (!worst ||
		    (against->firm != worst->firm ? against->firm : measure > worst_measure)) {
			worst = against;
			worst_measure = measure;
		}
	}
	return worst;
}

/*
 * Much damage still parses, and it contradicts the code somewhere else each time. A wrong file
 * fails at the same instruction again, or else wherever the trace goes.
 */
static bool may_be_damage(const struct flow_verifier *verifier,
			  const struct image_evidence *against,
			  const struct wrong_instructions *wrong, uint64_t compared)
{
	const bool stray =
		against->intervals <= 1 + compared / BRANCHES_PER_STRAY_MISMATCH &&
		against->count <= MAX(against->intervals, 1) * FAILURES_PER_STRAY_MISMATCH;

	if (wrong->most_explained >= FAILURES_PER_STRAY_MISMATCH ||
	    (!stray && 1000 * against->count >= DENSE_FAILURES_PER_1000_BRANCHES * compared))
		return false;
	return verifier->saw_damage || (stray && !wrong->recurring) ||
	       3 * wrong->repeated <= 2 * against->count;
}

static bool is_isolated(const struct flow_verifier *verifier, const struct image_evidence *against,
			const struct wrong_instructions *wrong, uint64_t compared,
			const struct image_evidence *worst)
{
	const struct failed_stretch *first =
		against->failures_in_order->len ? against->failures_in_order->pdata[0] : NULL;

	if (!first || !first->first.blocks)
		return false;
	/* Where every branch takes an atom, few kinds of damage leave no other mark. */
	if (!first->first.blocks->rules.silent_jumps)
		return verifier->saw_damage && may_be_damage(verifier, against, wrong, compared);
	if (worst && worst != against &&
	    (!against->firm || against->count * SPILL_RATIO <= worst->count || !wrong->recurring))
		return true;
	return may_be_damage(verifier, against, wrong, compared);
}

static void conclude_image(const struct flow_verifier *verifier, const struct image *image,
			   const struct image_evidence *against, const struct image_evidence *worst,
			   const struct trace_observer *observer)
{
	static const struct pv_tally none;
	struct wrong_instructions wrong =
		wrong_instructions_find(&verifier->evidence, against->failures_in_order);
	struct pv_contradiction found = { .kind = PV_EVIDENCE_FLOW,
					  .image = &image->view,
					  .tally = &wrong.tally,
					  .compared = MAX(image->followed_trace_branches,
							  against->count),
					  .sites = wrong.sites,
					  .backwards = &against->backwards,
					  .undecided = against->undecided };

	wrong.tally.count = against->count;
	found.widespread =
		!image->view.identity_confirmed && found.sites >= WIDESPREAD_SITES &&
		1000 * against->count >= WIDESPREAD_FAILURES_PER_1000_BRANCHES * found.compared;
	found.isolated = (!found.widespread || !against->firm) &&
			 is_isolated(verifier, against, &wrong, found.compared, worst);
	if (found.isolated)
		found.backwards = &none;
	observer->contradiction(observer->context, &found);
}

void flow_verifier_conclude(struct flow_verifier *verifier, const struct trace_observer *observer)
{
	const GPtrArray *images = verifier->evidence.images->list;
	const struct image_evidence *worst;

	blame_assign(&verifier->evidence);
	worst = find_worst(&verifier->evidence);
	FOR_EACH_POINTER (const struct image, image, images) {
		const struct image_evidence *against =
			g_hash_table_lookup(verifier->evidence.by_image, image);

		if (against && (against->count || against->undecided))
			conclude_image(verifier, image, against, worst, observer);
	}
}
