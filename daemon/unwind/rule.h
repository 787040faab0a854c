/* How to find the caller's registers at one address, in a form that is quick to apply. */
#ifndef PERFVET_UNWIND_RULE_H
#define PERFVET_UNWIND_RULE_H

#include <glib.h>

#include "isa/instruction.h"

/* Registers have their DWARF numbers. */
enum {
	X86_RBP = 6,
	X86_RSP = 7,
	X86_RIP = 16,
	A64_FIRST_CALLEE_SAVED = 19,
	A64_FP = 29,
	A64_LR = 30,
	A64_SP = 31,
	A64_PC = 32,
	UNWIND_REGISTERS = 33,

	BASE_CFA = UNWIND_REGISTERS, /* the canonical frame address: the caller's stack pointer */
	BASE_CONSTANT,
	BASE_UNDEFINED,
	BASE_UNSUPPORTED,
};

/* Link addresses. The end is exclusive. */
struct function_bounds {
	uint64_t start;
	uint64_t end;
};

/* base + offset; or with `loaded`, the word at that address plus `addend`. */
struct unwind_value {
	uint8_t base;
	bool loaded;
	int16_t addend;
	int32_t offset;
};

struct saved_register {
	uint32_t number;
	struct unwind_value value;
};

/* It has no padding, and is compared as bytes up to its last saved register. */
struct unwind_rule {
	struct unwind_value cfa;
	struct unwind_value return_address;
	bool signal_frame; /* the "caller" was interrupted, so its address follows no call */
	uint8_t unused;
	uint16_t saved_count;
	struct saved_register saved[UNWIND_REGISTERS]; /* the others keep their values */
};

static inline size_t unwind_rule_size(const struct unwind_rule *rule)
{
	return offsetof(struct unwind_rule, saved) + rule->saved_count * sizeof(*rule->saved);
}

static inline unsigned frame_pointer_of(enum isa isa)
{
	return isa == ISA_A64 ? A64_FP : X86_RBP;
}

static inline unsigned stack_pointer_of(enum isa isa)
{
	return isa == ISA_A64 ? A64_SP : X86_RSP;
}

static inline unsigned program_counter_of(enum isa isa)
{
	return isa == ISA_A64 ? A64_PC : X86_RIP;
}

/* These give BASE_UNSUPPORTED for what a value cannot express. */
struct unwind_value unwind_value_at(uint64_t base, int64_t offset);
struct unwind_value unwind_value_in_register(uint64_t number, int64_t offset);
struct unwind_value unwind_value_load(struct unwind_value address);

void unwind_rule_save(struct unwind_rule *rule, unsigned number, struct unwind_value value);

/* A set that keeps each distinct rule once. */
GHashTable *unwind_rules_new(void);
const struct unwind_rule *unwind_rules_intern(GHashTable *rules, const struct unwind_rule *rule);

/* For a Go function that has moved the stack pointer down by so many bytes, or with 0 a stub. */
struct unwind_rule unwind_rule_for_fixed_frame(enum isa isa, int32_t frame_bytes);

/* Follows the frame pointer, as perf's unwinders do where there is no table. */
struct unwind_rule unwind_rule_for_frame_record(enum isa isa);

/* For the trampoline that AArch64 signal handlers return to, which has no table. */
struct unwind_rule unwind_rule_for_a64_sigreturn(void);

/* NULL if the register keeps its value. */
const struct unwind_value *unwind_rule_saved(const struct unwind_rule *rule, unsigned number);

#endif
