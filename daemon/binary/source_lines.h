/* Which source line each part of a file's code came from, told apart as llvm-profgen does. */
#ifndef PERFVET_BINARY_SOURCE_LINES_H
#define PERFVET_BINARY_SOURCE_LINES_H

#include "binary/elf_file.h"

struct line_row {
	uint64_t start; /* a link address */
	uint64_t end;
	uint64_t line; /* a hash of the line, its discriminator and the calls that inlined it */
	uint32_t copies; /* how many times the compiler says that it unrolled or vectorised it */
};

struct source_lines;

/* The file must outlive it. */
struct source_lines *source_lines_new(const struct elf_file *file);
void source_lines_free(struct source_lines *lines);
DEFINE_AUTO(source_lines)

/*
 * The rows that start from `start` up to `end`, in the unit whose entry is at `unit_offset`. They
 * are valid until the next call. Ask for one unit after another, since only one is kept.
 */
const struct line_row *source_lines_find(struct source_lines *lines, uint64_t unit_offset,
					 uint64_t start, uint64_t end, size_t *ret_count);

#endif
