/* An x86-64 program with its libraries, and the instructions that QEMU saw it run. */
#ifndef PERFVET_BENCH_EMULATED_X86_H
#define PERFVET_BENCH_EMULATED_X86_H

#include "binary/symbols.h"
#include "builder/ipt_tracing.h"

struct x86_image {
	char *path;
	struct elf_file *file;
	uint64_t start; /* of its executable mapping */
	uint64_t end;
	uint64_t file_offset;
};

struct x86_run {
	GArray *images; /* struct x86_image */
	GArray *addresses; /* uint64_t, in the order that they ran */
	GArray *steps; /* struct step */
};

/*
 * `folder` has the `log` of qemu -d exec,nochain with one instruction per block, and the `maps` of
 * the process. Copies each image to its path under `folder`/root. Exits if it cannot.
 */
struct x86_run x86_run_load(const char *folder);

const struct x86_image *x86_run_image(const struct x86_run *run, uint64_t address);
struct instruction x86_run_instruction(const struct x86_run *run, uint64_t address);

/* NULL if it has no name. */
const struct symbol *x86_run_function(const struct x86_run *run, uint64_t address);

static inline uint64_t x86_image_offset(const struct x86_image *image, uint64_t address)
{
	return address - image->start + image->file_offset;
}

/*
 * Writes the run as per-CPU Intel PT, again and again until the file has `size_bytes`. Returns
 * where the first buffer's trace is in the file.
 */
struct extent x86_run_record(const struct x86_run *run, const struct ipt_options *options,
			     const char *out, uint64_t size_bytes);

#endif
