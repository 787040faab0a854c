/* Memory for tables, and for their entries. */
#ifndef PERFVET_BASE_TABLE_MEMORY_H
#define PERFVET_BASE_TABLE_MEMORY_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* The key's value, which is made of zeros at first. The table is to g_free() it. */
static inline void *table_entry(GHashTable *table, const void *key, size_t size)
{
	void *entry = g_hash_table_lookup(table, key);

	if (!entry)
		g_hash_table_insert(table, (void *)key, entry = g_malloc0(size));
	return entry;
}

/* Adds to the key's GPtrArray, which is made if need be. */
static inline void table_append(GHashTable *table, const void *key, void *item)
{
	GPtrArray *list = g_hash_table_lookup(table, key);

	if (!list)
		g_hash_table_insert(table, (void *)key, list = g_ptr_array_new());
	g_ptr_array_add(list, item);
}

/* Zeroed, and on huge pages if it fills one, to spare the TLB. Free it with g_aligned_free(). */
static inline void *table_alloc0(size_t size)
{
	const bool huge = size >= HUGE_PAGE_BYTES;
	void *table = g_aligned_alloc(1, size, huge ? HUGE_PAGE_BYTES : 2 * sizeof(void *));

	if (huge)
		(void)madvise(table, size, MADV_HUGEPAGE);
	return memset(table, 0, size);
}

#endif
