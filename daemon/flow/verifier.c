#include "flow/verifier.h"

static unsigned hash_blocks(const void *key)
{
	return g_direct_hash(((const struct blocks *)key)->window.range);
}

static int blocks_equal(const void *left, const void *right)
{
	const struct blocks *a = left;
	const struct blocks *b = right;

	return a->window.image == b->window.image && a->window.range == b->window.range &&
	       flow_rules_equal(&a->rules, &b->rules);
}

void flow_verifier_init(struct flow_verifier *verifier, struct processes *processes,
			const struct trace_observer *observer, struct trace_totals *totals)
{
	*verifier = (struct flow_verifier){
		.processes = processes,
		.observer = observer,
		.totals = totals,
		.blocks_by_code = g_hash_table_new_full(hash_blocks, blocks_equal,
							(GDestroyNotify)blocks_free, NULL),
	};
	evidence_init(&verifier->evidence, processes->images);
}

void flow_verifier_done(struct flow_verifier *verifier)
{
	evidence_done(&verifier->evidence);
	g_hash_table_unref(verifier->blocks_by_code);
}

struct blocks *flow_verifier_blocks(struct flow_verifier *verifier,
				    const struct code_window *window,
				    const struct flow_rules *rules)
{
	const struct blocks wanted = { .window = *window, .rules = *rules };
	struct blocks *blocks = g_hash_table_lookup(verifier->blocks_by_code, &wanted);

	if (!blocks) {
		blocks = blocks_new(window, rules);
		g_hash_table_add(verifier->blocks_by_code, blocks);
	}
	return blocks;
}
