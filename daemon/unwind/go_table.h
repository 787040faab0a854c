/*
 * The function table of a Go program (.gopclntab), from Go 1.18 on. The runtime needs it, so even
 * a stripped program, which has neither symbols nor unwind tables, keeps it.
 */
#ifndef PERFVET_UNWIND_GO_TABLE_H
#define PERFVET_UNWIND_GO_TABLE_H

#include "unwind/cfi.h"

struct go_table {
	struct cursor bytes;
	uint8_t instruction_unit;
	uint8_t flags_offset; /* in a function's entry */
	uint64_t function_count; /* 0 if the file has no table that can be read */
	uint64_t text_start;
	uint64_t names_offset;
	uint64_t values_offset;
	uint64_t functions_offset;
};

struct go_function {
	struct function_bounds bounds;
	struct cursor name; /* it ends with a NUL, unless the table is damaged */
	int32_t frame_bytes; /* how far the stack pointer has moved down at the address asked for */
	bool outermost; /* the runtime starts a goroutine's or a thread's stack with it */
	bool writes_stack_pointer; /* in a way that the table cannot describe */
	bool injected; /* the runtime fakes a call to it from any instruction */
};

struct go_table go_table_open(const struct elf_file *file);

/* False if no Go function holds the address. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret);

#endif
