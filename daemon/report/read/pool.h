/* Keeps one copy of each text and each list of numbers, since a fleet repeats itself. */
#ifndef PERFVET_REPORT_READ_POOL_H
#define PERFVET_REPORT_READ_POOL_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct list {
	uint32_t count;
	uint32_t items[];
};

struct pool *pool_new(void);
void pool_free(struct pool *pool);
DEFINE_AUTO(pool)

/*
 * The text as escape_text() gives it, and as the journal has it, so that it is safe to show. Equal
 * texts are one pointer. NULL and the empty text give NULL.
 */
const char *pool_text(struct pool *pool, const char *text);

/* `items` holds uint32_t, and is left empty. The list is in rising order and has no repeats. */
const struct list *pool_list(struct pool *pool, GArray *items);

/* Chains texts into one hash. NULL counts as the empty text. */
uint64_t hash_text(const char *text, uint64_t seed);

/* For sorting uint32_t. */
int compare_items(const void *a, const void *b);

static inline size_t list_size(const struct list *list)
{
	return sizeof(*list) + list->count * sizeof(list->items[0]);
}

static inline bool list_has(const struct list *list, uint32_t item)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i] == item)
			return true;
	return false;
}

#endif
