#include "spool/scan_cache.h"

#include <string.h>
#include <xxhash.h>

static uint64_t key_of(const char *path, uint64_t stamp)
{
	return XXH64(path, strlen(path), stamp);
}

void scan_cache_init(struct scan_cache *cache)
{
	cache->known = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	cache->found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	cache->index = g_hash_table_new(g_int64_hash, g_int64_equal);
}

void scan_cache_done(struct scan_cache *cache)
{
	g_hash_table_unref(cache->index);
	g_array_unref(cache->known);
	g_array_unref(cache->found);
}

void scan_cache_clear(struct scan_cache *cache)
{
	g_hash_table_remove_all(cache->index);
	g_array_set_size(cache->known, 0);
	g_array_set_size(cache->found, 0);
}

bool scan_cache_has(const struct scan_cache *cache, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	return g_hash_table_contains(cache->index, &key);
}

void scan_cache_add(struct scan_cache *cache, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	g_array_append_val(cache->found, key);
}

void scan_cache_end_scan(struct scan_cache *cache)
{
	GArray *found = cache->found;

	g_hash_table_remove_all(cache->index);
	for (unsigned i = 0; i < found->len; i++)
		g_hash_table_add(cache->index, &g_array_index(found, uint64_t, i));
	cache->found = g_array_set_size(cache->known, 0);
	cache->known = found;
}
