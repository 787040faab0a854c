#include "report/read/pairs.h"

static guint pair_hash(const void *key)
{
	const struct pair *pair = key;

	return g_direct_hash(pair->name) * 31 + g_direct_hash(pair->value);
}

static gboolean pair_equal(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return a->name == b->name && a->value == b->value;
}

void pairs_init(struct pairs *pairs)
{
	pairs->set = g_hash_table_new(pair_hash, pair_equal);
	pairs->all = g_ptr_array_new_with_free_func(g_free);
}

void pairs_done(struct pairs *pairs)
{
	g_hash_table_unref(pairs->set);
	g_ptr_array_unref(pairs->all);
}

uint32_t pairs_number(struct pairs *pairs, const char *name, const char *value)
{
	const struct pair wanted = { name, value, pairs->all->len };
	struct pair *pair = g_hash_table_lookup(pairs->set, &wanted);

	if (!pair) {
		pair = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(pairs->set, pair);
		g_ptr_array_add(pairs->all, pair);
	}
	return pair->number;
}

int pair_compare(const struct pair *a, const struct pair *b)
{
	return g_strcmp0(a->name, b->name) ?: g_strcmp0(a->value, b->value);
}
