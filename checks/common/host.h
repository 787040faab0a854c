/* What the engine tells only the built-in checks, so that it can change between releases. */
#ifndef PERFVET_COMMON_HOST_H
#define PERFVET_COMMON_HOST_H

#include <perfvet/callstack.h>
#include <perfvet/runtime.h>

/* The code in which a fault's first example lies. */
enum fault_code {
	FAULT_CODE_OTHER,
	FAULT_CODE_NO_TABLE, /* its file is at hand, and no unwind table covers it */
	FAULT_CODE_COMPILER_STUB, /* likewise, and it is that of crti.o or crtbegin.o */
	FAULT_CODE_CGO, /* it is in a Go program, and is not Go */
};

enum fault_code fault_code_of(const struct pv_stack_fault *fault);

/* What the process that made the mapping runs, whatever the mapped file was written in. */
const struct pv_runtime *process_runtime(const struct pv_run *run,
					 const struct pv_mapping *mapping);

/* The records of perf record -z are sound as far as they go, but their stream ends early. */
bool compressed_tail_lost(const struct pv_run *run);

/* For a sample that has no call stack: whether one by frame pointers would have its caller. */
bool chain_would_start_well(const struct pv_run *run, const struct pv_sample *sample);

/* What the files show of the stacks that another recording of a mapping's code would have. */
struct stack_outlook {
	bool program_keeps_frame_pointers; /* that of the process that made the mapping */
	bool tables_elude_perf; /* they have no index, which the recording's perf needs */
};

struct stack_outlook stack_outlook(const struct pv_run *run, const struct pv_mapping *mapping);

/* The pipeline that draws this recording with `perfvet stacks`. */
const char *stacks_command(struct pv_run *run);

enum name_doubt {
	DOUBT_NONE,
	DOUBT_FOLDED, /* the file has another function at the same address */
	DOUBT_OVERLAP, /* the map has another function over the same address */
	DOUBT_STRETCHED, /* the symbol has no size, and an unwind table starts a later function */
};

enum name_doubt name_doubt_at(const struct pv_run *run, const struct pv_mapping *mapping,
			      uint64_t address);

/* That other function, demangled; NULL if there is none. */
const char *rival_name_at(struct pv_run *run, const struct pv_mapping *mapping, uint64_t address);

/* The map that lists an address in anonymous memory, under whichever process id; or NULL. */
const char *perf_map_path(const struct pv_run *run, const struct pv_mapping *mapping,
			  uint64_t address);

/* For the sample that is being shown, if it has PV_HAS_UNNAMED_CALLERS: the innermost of them. */
uint64_t unnamed_caller(const struct pv_run *run);

#endif
