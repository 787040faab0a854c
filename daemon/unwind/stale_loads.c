#include "unwind/stale_loads.h"

/* Far more than a shell and its wrappers make. They bound the work on a long line of forks. */
#define MOST_PROCESSES 64
#define MOST_MAPPINGS_EACH 1024

static bool has_lower_load(const struct space *space, uint64_t time,
			   const struct pv_mapping *mapping)
{
	for (unsigned i = 0; space->mappings && i < MIN(space->mappings->len, MOST_MAPPINGS_EACH);
	     i++) {
		const struct pv_mapping *earlier = space->mappings->pdata[i];

		if (earlier->time <= time && earlier->image == mapping->image &&
		    earlier->file_offset == mapping->file_offset && earlier->start < mapping->start)
			return true;
	}
	return false;
}

static bool is_shadowed(const struct process *process, const struct pv_mapping *mapping)
{
	uint64_t time = TIME_FINAL;
	bool past_exec = false;

	for (unsigned steps = 0; process && steps < MOST_PROCESSES; steps++) {
		if (past_exec && process->space && has_lower_load(process->space, time, mapping))
			return true;
		past_exec |= process->before_exec != NULL;
		time = process->start_time;
		process = process->before_exec ?: process->parent;
	}
	return false;
}

bool stale_loads_shadow(struct stale_loads *loads, const struct process *process,
			const struct pv_mapping *mapping)
{
	struct stale_load_answer *answer =
		&loads->answers[((uintptr_t)mapping + (uintptr_t)process) % STALE_LOAD_ANSWERS];

	if (answer->process != process || answer->mapping != mapping)
		*answer = (struct stale_load_answer){ process, mapping,
						      is_shadowed(process, mapping) };
	return answer->shadowed;
}
