#include "spool/finished.h"

#include <string.h>
#include <xxhash.h>

static uint64_t key_of(const char *path, uint64_t stamp)
{
	return XXH64(path, strlen(path), stamp);
}

void finished_init(struct finished *finished)
{
	finished->known = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	finished->found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	finished->index = g_hash_table_new(g_int64_hash, g_int64_equal);
}

void finished_done(struct finished *finished)
{
	g_hash_table_unref(finished->index);
	g_array_unref(finished->known);
	g_array_unref(finished->found);
}

void finished_clear(struct finished *finished)
{
	g_hash_table_remove_all(finished->index);
	g_array_set_size(finished->known, 0);
	g_array_set_size(finished->found, 0);
}

bool finished_has(const struct finished *finished, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	return g_hash_table_contains(finished->index, &key);
}

void finished_add(struct finished *finished, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	g_array_append_val(finished->found, key);
}

void finished_end_scan(struct finished *finished)
{
	GArray *found = finished->found;

	g_hash_table_remove_all(finished->index);
	for (unsigned i = 0; i < found->len; i++)
		g_hash_table_add(finished->index, &g_array_index(found, uint64_t, i));
	finished->found = g_array_set_size(finished->known, 0);
	finished->known = found;
}
