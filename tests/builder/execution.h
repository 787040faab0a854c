/* One endless run of a program from its label `main`: the truth that recordings are made from. */
#ifndef PERFVET_BUILDER_EXECUTION_H
#define PERFVET_BUILDER_EXECUTION_H

#include "builder/dice.h"
#include "builder/program.h"
#include "builder/rec.h"

#define EXECUTION_MAX_DEPTH 64

/* Straight-line code, up to an instruction that is not OP_PLAIN or an interrupt. */
struct step {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint64_t next; /* where the program goes on */
	uint32_t instructions; /* can be 0 before an interrupt */
	const struct op *op; /* of the last instruction; NULL for an interrupt */
	bool taken;
};

struct execution {
	const struct program *program;
	uint64_t slide; /* run-time address minus the program's own */
	/* If set, each indirect call goes to the other of two copies, and this is the second slide.
	 * Neither slide may then be 0. */
	uint64_t other_slide;
	struct dice dice;
	const char *outcomes; /* E or N for each conditional branch; after them the dice decide */
	uint32_t interrupt_percent; /* of steps */

	/* The builder's own. */
	bool started;
	uint32_t at;
	uint32_t depth;
	uint32_t returns[EXECUTION_MAX_DEPTH];
	bool changed_copy[EXECUTION_MAX_DEPTH];
};

/* A plain value: a copy runs the same way again. */
#define EXECUTION(...) ((struct execution){ .program = __VA_ARGS__ })

struct step execution_step(struct execution *execution);

/* Runs on for `depth` taken branches and stores them newest first, as hardware would. */
void execution_fill_stack(struct execution *execution, struct rec_branch *branches, size_t depth);

/* Samples for the current event, with whichever of a callchain and a branch stack it asks for. */
void rec_samples_of(struct rec *rec, struct execution *execution, size_t count);

/* The events that `perf inject --itrace=b` and `--itrace=i...l` leave: a tracer, and their own. */
void rec_decoded_branch_events(struct rec *rec);
void rec_decoded_stack_events(struct rec *rec);

/* What `--itrace=b` makes of user-only trace. */
void rec_decoded_branches_of(struct rec *rec, struct execution *execution, size_t steps);

#endif
