/* Makes a new worker's first allocations cheap. */
#ifndef PERFVET_WORKER_HEAP_H
#define PERFVET_WORKER_HEAP_H

/*
 * A small recording needs about a megabyte of heap, and faulting that in page by page costs more
 * than checking it. This asks for the start of the heap in one huge page. It changes only speed.
 */
void heap_prepare(void);

#endif
