#include "report/read/pool.h"

#include <string.h>
#include <xxhash.h>

#include "base/escape.h"
#include "base/search.h"

struct pool {
	GStringChunk *chunk;
	GHashTable *texts;
	GHashTable *lists;
};

uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text ?: "", text ? strlen(text) : 0, seed);
}

static guint text_hash(const void *text)
{
	return (guint)XXH3_64bits(text, strlen(text));
}

static guint list_hash(const void *key)
{
	const struct list *list = key;

	return (guint)XXH3_64bits(list->items, list->count * sizeof(list->items[0]));
}

static gboolean list_equal(const void *left, const void *right)
{
	const struct list *a = left, *b = right;

	return a->count == b->count &&
	       memcmp(a->items, b->items, a->count * sizeof(a->items[0])) == 0;
}

struct pool *pool_new(void)
{
	struct pool *pool = g_new(struct pool, 1);

	pool->chunk = g_string_chunk_new(64 * 1024);
	pool->texts = g_hash_table_new(text_hash, g_str_equal);
	pool->lists = g_hash_table_new_full(list_hash, list_equal, g_free, NULL);
	return pool;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;

	g_string_chunk_free(pool->chunk);
	g_hash_table_unref(pool->texts);
	g_hash_table_unref(pool->lists);
	g_free(pool);
}

const char *pool_text(struct pool *pool, const char *text)
{
	if (!text || !*text)
		return NULL;

	char *kept = g_hash_table_lookup(pool->texts, text);

	if (kept)
		return kept;

	g_autofree char *escaped = escape_text(text);

	kept = g_hash_table_lookup(pool->texts, escaped);
	if (!kept) {
		kept = g_string_chunk_insert(pool->chunk, escaped);
		g_hash_table_add(pool->texts, kept);
	}
	return kept;
}

int compare_items(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

const struct list *pool_list(struct pool *pool, GArray *items)
{
	g_autofree struct list *list = g_malloc(sizeof(*list) + items->len * sizeof(uint32_t));

	g_array_sort(items, compare_items);
	list->count = 0;
	for (size_t i = 0; i < items->len; i++)
		if (i == 0 || g_array_index(items, uint32_t, i) != list->items[list->count - 1])
			list->items[list->count++] = g_array_index(items, uint32_t, i);
	g_array_set_size(items, 0);

	const struct list *kept = g_hash_table_lookup(pool->lists, list);

	if (kept)
		return kept;
	g_hash_table_add(pool->lists, list);
	return g_steal_pointer(&list);
}
