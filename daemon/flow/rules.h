/* How a tracer reports control flow. The walk and the replay know a format only through this. */
#ifndef PERFVET_FLOW_RULES_H
#define PERFVET_FLOW_RULES_H

#include "isa/instruction.h"

struct flow_rules {
	enum isa isa; /* code of any other instruction set is not followed */
	bool waits_take_atoms; /* WFI and WFE are traced as if they were branches */
	bool return_stack; /* the target of a return is left out if the matching call predicts it */
	/*
	 * As in Intel PT: direct jumps and calls leave nothing in the trace, and an indirect branch
	 * leaves only its target. Otherwise every branch takes an atom.
	 */
	bool silent_jumps;
};

static inline bool flow_rules_equal(const struct flow_rules *a, const struct flow_rules *b)
{
	return a->isa == b->isa && a->waits_take_atoms == b->waits_take_atoms &&
	       a->return_stack == b->return_stack && a->silent_jumps == b->silent_jumps;
}

static inline bool flow_rules_is_silent(const struct flow_rules *rules,
					const struct instruction *instruction)
{
	return rules->silent_jumps && instruction->kind == INSTRUCTION_DIRECT &&
	       !instruction->conditional;
}

/* x86 code calls the next instruction to learn its own address, and never returns to it. */
static inline bool flow_rules_pushes(const struct flow_rules *rules,
				     const struct instruction *taken)
{
	return taken->call && !taken->far &&
	       !(flow_rules_is_silent(rules, taken) && taken->displacement == taken->size);
}

#endif
