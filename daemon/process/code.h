/* The instructions behind run-time addresses. */
#ifndef PERFVET_PROCESS_CODE_H
#define PERFVET_PROCESS_CODE_H

#include <perfvet/naming.h>

#include "binary/symbols.h"
#include "process/processes.h"

/* Run-time addresses that one mapping backs with one run of a file's code. */
struct code_window {
	uint64_t start;
	uint64_t size;
	uint64_t bias; /* a run-time address less this is its link address */
	const uint8_t *bytes;
	const struct pv_mapping *mapping;
	struct image *image;
	const GArray *pokes; /* NULL if none can apply */
	const struct code_range *range; /* all of the run, of which the mapping may hold a part */
};

/* Looks for the image if need be. False if there is no code for the address. */
bool code_window_find(const struct processes *processes, const struct pv_mapping *mapping,
		      uint64_t address, struct code_window *ret);

static inline bool code_window_holds(const struct code_window *window, uint64_t address)
{
	return address - window->start < window->size;
}

/* Whether the code that ran is the file's bytes as they are, as nearly all is. */
static inline bool code_window_is_fixed(const struct code_window *window)
{
	return !window->pokes && !window->image->file->relocated;
}

static inline uint64_t code_window_file_offset(const struct code_window *window, uint64_t address)
{
	return (uint64_t)(window->bytes - window->image->file->bytes) + (address - window->start);
}

/* The window as it would be if the whole run were mapped. */
struct code_window code_window_whole(const struct code_window *window);

/* Run-time addresses of which the same can be said: what is mapped there, and what its code is. */
struct address_range {
	uint64_t start;
	uint64_t size;
	const struct pv_mapping *mapping; /* NULL if nothing executable is mapped */
	bool kernel;
	bool has_code;
	struct code_window window;
};

void address_range_find(const struct processes *processes, const struct viewpoint *viewpoint,
			uint64_t address, bool kernel_mode, struct address_range *ret);

static inline bool address_range_holds(const struct address_range *range, uint64_t address)
{
	return address - range->start < range->size;
}

/* Copies up to `size` bytes as they were during `period`, stopping short of unknown ones. */
size_t code_read(const struct code_window *window, uint64_t address, struct time_span span,
		 size_t size, uint8_t *ret_bytes);

/* Sets `ret` unless the answer is CODE_UNKNOWN. */
enum certainty code_decode(const struct code_window *window, enum isa isa, uint64_t address,
			   struct time_span span, struct instruction *ret);

/*
 * From the file's symbols, its debug file's, kallsyms or the process's map; NULL if none of them
 * has a name. The symbol's `start` is in the addresses of its source.
 */
const struct symbol *code_symbol(const struct processes *processes,
				 const struct pv_mapping *mapping, uint64_t address);

/* Whether perf has a name, and if not, why. It also gives what code_symbol() gives. */
enum pv_naming code_naming(const struct processes *processes, const struct pv_mapping *mapping,
			   uint64_t address, const struct symbol **ret_symbol);

#endif
