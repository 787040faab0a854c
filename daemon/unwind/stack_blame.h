/* Which image answers for the stacks that stop in a function, once all stacks have been seen. */
#ifndef PERFVET_UNWIND_STACK_BLAME_H
#define PERFVET_UNWIND_STACK_BLAME_H

#include "common/host.h"
#include "unwind/stack_walk.h"

struct stack_group_key {
	enum pv_stack_state state;
	enum pv_stack_cause cause;
	bool dumped;
	const struct pv_image *image; /* where the stacks stop */
	uint64_t function; /* its offset in that file */
	const struct pv_image *program; /* of cut stacks only; or NULL */
	const struct sampled_binary *leaf_in; /* these two as in struct stack_walk */
	const struct sampled_binary *misfit_in;
	const struct pv_image *owner; /* set by stack_blame_settle() */
};

/* Stacks with one diagnosis. Those with no cause count too, to be withdrawn if need be. */
struct stack_group {
	struct stack_group_key key;
	uint64_t count;
	struct pv_location where;
	enum fault_code code;
};

/* Gives a new group its `code`, and its example a detail. */
void stack_blame_describe(const struct stack_walk *walk, const struct stack_diagnosis *diagnosis,
			  struct stack_group *group);

/* Sets each group's owner, and withdraws diagnoses that rest on a wrong or damaged file. */
void stack_blame_settle(const GList *groups, const struct frame_sites *sites);

#endif
