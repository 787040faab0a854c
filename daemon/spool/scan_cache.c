#include "spool/scan_cache.h"

#include <string.h>
#include <xxhash.h>

static void *key_of(const char *path, uint64_t stamp)
{
	return GSIZE_TO_POINTER(XXH64(path, strlen(path), stamp));
}

void scan_cache_init(struct scan_cache *cache)
{
	*cache = (struct scan_cache){ g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
}

void scan_cache_done(struct scan_cache *cache)
{
	g_hash_table_unref(cache->known);
	g_hash_table_unref(cache->found);
}

bool scan_cache_has(const struct scan_cache *cache, const char *path, uint64_t stamp)
{
	return g_hash_table_contains(cache->known, key_of(path, stamp));
}

void scan_cache_add(struct scan_cache *cache, const char *path, uint64_t stamp)
{
	g_hash_table_add(cache->found, key_of(path, stamp));
}

void scan_cache_end_scan(struct scan_cache *cache)
{
	g_hash_table_unref(cache->known);
	*cache = (struct scan_cache){ cache->found, g_hash_table_new(NULL, NULL) };
}
