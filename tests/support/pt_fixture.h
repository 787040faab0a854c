/* A recording with an Intel PT session, in which an x86-64 program is mapped and supplied. */
#ifndef PERFVET_SUPPORT_PT_FIXTURE_H
#define PERFVET_SUPPORT_PT_FIXTURE_H

#include "builder/ipt_tracing.h"
#include "isa/instruction.h"
#include "support/vet.h"

#define PT_BASE 0x401000
#define PT_KERNEL_BASE UINT64_C(0xffffffff81000000)
#define PT_LIBRARY "/opt/demo/library.so"

struct pt_fixture {
	struct vet *vet;
	struct ipt_tracing *tracing;
};

/* Takes the program, which then runs on CPU 0. */
struct pt_fixture *pt_fixture_start(struct program *program,
				    const struct ipt_tracing_options *options);
#define pt_assemble(source, ...)                                        \
	pt_fixture_start(program_assemble(CPU_X86_64, PT_BASE, source), \
			 &(const struct ipt_tracing_options){ __VA_ARGS__ })
#define pt_generate(program_seed, ...)                                                           \
	pt_fixture_start(                                                                        \
		program_generate(.family = CPU_X86_64, .seed = (program_seed), .functions = 30), \
		&(const struct ipt_tracing_options){ __VA_ARGS__ })
void pt_fixture_free(struct pt_fixture *pt);
DEFINE_AUTO(pt_fixture)

/*
 * Maps and supplies the program twice more, as a position-independent executable and a library, and
 * has it run there. Each indirect call then goes from one to the other. Returns the library.
 */
struct objfile pt_link_dynamically(struct pt_fixture *pt);

void pt_run(struct pt_fixture *pt, size_t steps);

/* Flushes the tracers and checks the recording. */
void pt_check(struct pt_fixture *pt);

#endif
