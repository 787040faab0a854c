/* A static AArch64 program and the instructions that QEMU saw it run. */
#ifndef PERFVET_BENCH_EMULATED_H
#define PERFVET_BENCH_EMULATED_H

#include "binary/symbols.h"
#include "builder/blob.h"

struct emulated {
	struct elf_file *file;
	const struct code_range *code;
	GArray *addresses; /* uint64_t, in the order that they ran */
};

/* `log` is from qemu -d exec,nochain with one instruction per block. Exits if it cannot. */
struct emulated emulated_load(const char *program, const char *log);

uint64_t emulated_file_offset(const struct emulated *run, uint64_t address);
uint32_t emulated_opcode(const struct emulated *run, uint64_t address);

/* Writes the run as ETMv4 trace of a program at `recorded_path`. */
void emulated_record(const struct emulated *run, const char *recorded_path, const char *out);

#endif
