/* The branches that a program took under qemu-user. */
#ifndef PERFVET_CONVERTERS_TAKEN_BRANCHES_H
#define PERFVET_CONVERTERS_TAKEN_BRANCHES_H

#include "binary/elf_file.h"
#include "builder/rec.h"

/* QEMU's log does not say what its other addresses belong to, so they all become this one. */
#define LIBRARY_ADDRESS UINT64_C(0x7f0000001000)

struct taken_branches {
	struct elf_file *file;
	const struct code_range *code;
	GArray *list; /* struct rec_branch, oldest first, with link addresses */
};

/* `log` is from qemu -d page,exec,nochain. Exits if a file cannot be read. */
struct taken_branches taken_branches_load(const char *program, const char *log);

#endif
