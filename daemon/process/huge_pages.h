/* Code that a program has copied onto huge pages, which the kernel reports as anonymous memory. */
#ifndef PERFVET_PROCESS_HUGE_PAGES_H
#define PERFVET_PROCESS_HUGE_PAGES_H

#include "process/processes.h"

/*
 * Gives anonymous mappings that lie where a target's code belongs back to that target. perf2bolt
 * and llvm-profgen do the same in effect, since they never look at anonymous mappings. It must
 * follow processes_replay().
 */
void huge_pages_attribute(struct processes *processes);

#endif
