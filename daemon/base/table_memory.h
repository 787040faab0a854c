/* Memory for tables that are so large that each look-up would otherwise miss the TLB. */
#ifndef PERFVET_BASE_TABLE_MEMORY_H
#define PERFVET_BASE_TABLE_MEMORY_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* Zeroed, and on huge pages if it fills one. Free it with g_aligned_free(). */
static inline void *table_alloc0(size_t size)
{
	const bool huge = size >= HUGE_PAGE_BYTES;
	void *table = g_aligned_alloc(1, size, huge ? HUGE_PAGE_BYTES : 2 * sizeof(void *));

	if (huge)
		(void)madvise(table, size, MADV_HUGEPAGE);
	return memset(table, 0, size);
}

#endif
