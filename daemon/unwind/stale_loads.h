/*
 * perf keeps a process's mappings through an exec. When it unwinds with libunwind, it takes the
 * lowest mapping of a file for the one in use. So it cannot unwind through a library that an
 * earlier program of the process, such as a shell, had loaded at a lower address.
 */
#ifndef PERFVET_UNWIND_STALE_LOADS_H
#define PERFVET_UNWIND_STALE_LOADS_H

#include <stdbool.h>

#include "process/process_table.h"

#define STALE_LOAD_ANSWERS 61

/* Remembers recent answers. Zeroed, it is ready. */
struct stale_loads {
	struct stale_load_answer {
		const struct process *process;
		const struct pv_mapping *mapping;
		bool shadowed;
	} answers[STALE_LOAD_ANSWERS];
};

/* Whether the same code lay lower before an exec that led to the process, which may be NULL. */
bool stale_loads_shadow(struct stale_loads *loads, const struct process *process,
			const struct pv_mapping *mapping);

#endif
