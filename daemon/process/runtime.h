/* Recognises language runtimes by what a process maps and by what a file holds. */
#ifndef PERFVET_PROCESS_RUNTIME_H
#define PERFVET_PROCESS_RUNTIME_H

#include <perfvet/runtime.h>

#include "process/processes.h"

/* What the mappings of a process say about the code that it made at run time. */
struct jit_process {
	enum pv_runtime_kind runtime;
	bool has_jitdump; /* it mapped jit-PID.dump, which is how a runtime announces one */
	bool injected; /* `perf inject --jit` has turned that dump into files */
	uint64_t program_start;
	uint64_t program_end; /* of the last mapping of the program's code */
};

const struct pv_runtime *runtime_of_kind(enum pv_runtime_kind kind);
const struct pv_runtime *runtime_of_image(const struct image *image);
const struct pv_runtime *runtime_of_process(const struct processes *processes,
					    const struct pv_mapping *mapping);
const struct pv_runtime *runtime_of_mapping(const struct processes *processes,
					    const struct pv_mapping *mapping);

/* Anonymous memory, or one of the files that `perf inject --jit` writes. */
bool image_is_jit_code(const struct image *image);

/* The process that made such a mapping. Call it only after processes_replay(). */
const struct jit_process *jit_process_of(const struct processes *processes,
					 const struct pv_mapping *mapping);

/* Whether anonymous memory has taken the place of the program's code, as huge pages do. */
static inline bool jit_process_covers_program(const struct jit_process *process, uint64_t address)
{
	return address >= process->program_start && address < process->program_end;
}

#endif
