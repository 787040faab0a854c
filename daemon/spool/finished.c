#include "spool/finished.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static uint64_t key_of(const char *path, uint64_t stamp)
{
	return XXH64(path, strlen(path), stamp);
}

static int compare_keys(const void *a, const void *b)
{
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

void finished_init(struct finished *finished)
{
	finished->known = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	finished->found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

void finished_done(struct finished *finished)
{
	g_array_unref(finished->known);
	g_array_unref(finished->found);
}

void finished_clear(struct finished *finished)
{
	g_array_set_size(finished->known, 0);
	g_array_set_size(finished->found, 0);
}

bool finished_has(const struct finished *finished, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	return g_array_binary_search(finished->known, &key, compare_keys, NULL);
}

void finished_add(struct finished *finished, const char *path, uint64_t stamp)
{
	const uint64_t key = key_of(path, stamp);

	g_array_append_val(finished->found, key);
}

void finished_end_scan(struct finished *finished)
{
	*finished = (struct finished){ .known = finished->found, .found = finished->known };
	g_array_sort(finished->known, compare_keys);
	g_array_set_size(finished->found, 0);
}
