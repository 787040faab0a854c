/* A file's instructions by link address, with no process or time in mind. */
#ifndef PERFVET_UNWIND_FILE_CODE_H
#define PERFVET_UNWIND_FILE_CODE_H

#include "binary/elf_file.h"
#include "isa/assignment.h"

/* False if the byte at that offset in the file is not code. */
bool file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *ret);

/* From the address to the end of its run of code; empty if there is no code there. */
struct cursor file_code_at(const struct elf_file *file, uint64_t address);

/* One instruction. Its assignment is valid if `assigns`. */
struct file_instruction {
	struct instruction instruction;
	bool assigns;
	struct assignment assignment;
};

bool file_code_decode(const struct elf_file *file, uint64_t address, struct file_instruction *ret);

/* Whether a call ends just before the address. On x86 any reading of the bytes as one will do. */
bool file_code_follows_call(const struct elf_file *file, uint64_t address);
bool file_code_follows_indirect_call(const struct elf_file *file, uint64_t address);

/* The target of the direct call that ends just before the address; 0 if none does. */
uint64_t file_code_direct_callee(const struct elf_file *file, uint64_t return_address);

/*
 * Whether x86 decoding that starts well before the address comes to it. Decoding from any byte
 * falls into step within a few instructions, so this needs no table.
 */
bool file_code_decodes_to(const struct elf_file *file, uint64_t address);

/* What straight-line code has put into a register. */
struct register_value {
	bool known;
	bool loaded; /* it is the word at `value`, such as a slot of the GOT */
	uint64_t value;
};

/*
 * Runs through the code from `start`, ignoring branches, up to and including the instruction at
 * `last`, or with a `last` of 0 the first branch. Writes that it does not understand go unnoticed.
 */
struct register_value file_code_track(const struct elf_file *file, uint64_t start, uint64_t last,
				      unsigned number);

/* The link address that the register holds; 0 if it is unknown. */
uint64_t file_code_resolve(const struct elf_file *file, struct register_value value);

#endif
