/* Recordings of the program of builder/framed.h. */
#ifndef PERFVET_SUPPORT_STACKS_H
#define PERFVET_SUPPORT_STACKS_H

#include "builder/framed.h"
#include "isa/instruction.h"
#include "support/vet.h"

#define STACKS_LIBC UINT64_C(0x7f0000000000) /* these three are mapped, and not at hand */
#define STACKS_LIBRARY UINT64_C(0x7f1000000000)
#define STACKS_JIT UINT64_C(0x7f2000000000)
#define STACKS_TOP UINT64_C(0x7ffe00000000) /* of the stack's mapping */
#define STACKS_THREAD (REC_PID + 1)

struct stacks {
	struct vet *vet;
	struct framed *app;
};

/*
 * For a flame graph. The program is mapped, and supplied as it
 * is when stacks_run() is called. The test is skipped if this host cannot decode that family's
 * code.
 */
struct stacks *stacks_open(const char *perf_version, enum cpu_family family,
			   const struct rec_event *event);
#define stacks_by(perf_version, family, ...) \
	stacks_open(perf_version, family, &(const struct rec_event){ __VA_ARGS__ })
#define LIBUNWIND_PERF "6.12.0"
#define LIBDW_PERF "6.13.0"
#define stacks_new(family, ...) stacks_by(LIBDW_PERF, family, __VA_ARGS__)
void stacks_free(struct stacks *stacks);
DEFINE_AUTO(stacks)

/* These need a variable named `stacks`. */
#define AT(function, nth) framed_instruction(stacks->app, function, nth)
#define AFTER(function, nth) framed_return(stacks->app, function, nth)
#define ROOT AFTER("main", 0), AFTER("libc_start", 0)

/* Adds `count` samples with that user chain. */
void stacks_add_chain(struct stacks *stacks, unsigned count, const struct rec_sample *sample);
#define stacks_chain(stacks, count, ...) \
	stacks_add_chain(stacks, count,  \
			 &(struct rec_sample){ FRAMES(PERF_CONTEXT_USER, __VA_ARGS__) })

/* For stacks_new(CPU_X86_64, ...): dumps of that size, and rbp, rsp and rip. */
#define DUMPS(size_bytes)                                                                 \
	.with = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER, .user_registers = 7 << 6, \
	.user_stack_size = (size_bytes), .exclude_callchain_user = true

struct stacks_word {
	size_t offset; /* from the stack pointer, as frame_pointer is */
	uint64_t value; /* 0 ends the list */
};

struct stacks_dump {
	uint64_t ip;
	uint64_t depth_bytes; /* from the stack pointer to STACKS_TOP */
	uint64_t frame_pointer;
	size_t copied_bytes; /* 0: the dump is full */
	struct stacks_word words[4];
};

void stacks_dump(struct stacks *stacks, unsigned count, const struct stacks_dump *dump);

void stacks_run(struct stacks *stacks);
enum pv_stack_state stacks_state(const struct stacks *stacks, size_t sample);

#endif
