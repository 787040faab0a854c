#include "worker/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/table_memory.h"

#define USUAL_HEAP_BYTES (640 << 10)

/* Whatever its alignment, this holds a whole huge page. */
#define ROOM_BYTES (2 * HUGE_PAGE_BYTES + 4096)

void heap_prepare(void)
{
	/* Otherwise glibc would map the room apart from the heap, or return it once freed. */
	if (!mallopt(M_MMAP_THRESHOLD, ROOM_BYTES + 4096) ||
	    !mallopt(M_TRIM_THRESHOLD, 2 * ROOM_BYTES))
		return;

	char *room = malloc(ROOM_BYTES);
	const size_t gap = HUGE_PAGE_BYTES - (uintptr_t)room % HUGE_PAGE_BYTES;

	if (!room)
		return;

	/* Without huge pages, the second call still takes many faults in one. */
	(void)madvise(room + gap, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	(void)madvise(room + gap, USUAL_HEAP_BYTES, MADV_POPULATE_WRITE);

	/* The gap is never touched or freed, so the next allocations start at the huge page. */
	void *volatile kept = realloc(room, gap);
	(void)kept;
} // NOLINT(clang-analyzer-unix.Malloc)
