/* Unwinds the registers and the copy of the stack that perf record --call-graph dwarf saves. */
#ifndef PERFVET_UNWIND_STACK_DUMP_H
#define PERFVET_UNWIND_STACK_DUMP_H

#include "perfdata/sample.h"
#include "unwind/stack_walk.h"

/* By DWARF number. */
struct user_registers {
	uint64_t known; /* a bit for each */
	uint64_t values[UNWIND_REGISTERS];
};

/* `isa` is ISA_X86_64 or ISA_A64. None is known for a 32-bit process or a kernel thread. */
void user_registers_read(const struct sample *sample, enum isa isa, struct user_registers *ret);

static inline uint64_t user_register(const struct user_registers *registers, unsigned number)
{
	return registers->known >> number & 1 ? registers->values[number] : 0;
}

struct stack_diagnosis stack_dump_judge(struct stack_walk *walk, const struct sample *sample,
					enum isa isa);

#endif
