/* The frames that a walk believed, for those who want to show its stack. */
#ifndef PERFVET_UNWIND_STACK_TRAIL_H
#define PERFVET_UNWIND_STACK_TRAIL_H

#include "unwind/frame_sites.h"

/* No record has room for more. */
#define TRAIL_MOST_FRAMES 8200

struct trail_frame {
	uint64_t address; /* in the instruction that was running, which in a caller is the call */
	const struct pv_mapping *mapping; /* NULL if no code is mapped there */
	uint32_t into_function; /* as in struct frame_site */
	bool lacks_caller; /* the next frame need not be the one that called it */
	bool is_startup_code; /* it calls main or a thread's start function */
	bool is_signal_frame;
	bool put_back; /* the recording lacks it, so `address` is the start of its function */
};

enum trail_end {
	TRAIL_ROOTED,
	TRAIL_CUT,
	TRAIL_UNVERIFIED,
};

struct stack_trail {
	bool puts_back_callers; /* set once, by its reader */
	size_t count; /* 0 if the sample has no user stack */
	enum trail_end end;
	struct trail_frame frames[TRAIL_MOST_FRAMES]; /* innermost first */
};

/* These two do nothing without a trail. */
static inline void stack_trail_add(struct stack_trail *trail, const struct stack_frame *frame,
				   bool lacks_caller)
{
	if (trail && trail->count < TRAIL_MOST_FRAMES)
		trail->frames[trail->count++] = (struct trail_frame){
			.address = frame->address - !frame->exact,
			.mapping = frame->mapping,
			.into_function = frame->site->into_function,
			.lacks_caller = lacks_caller,
			.is_startup_code = frame->site->outermost == OUTERMOST_STARTUP,
			.is_signal_frame = frame->site->rule && frame->site->rule->signal_frame,
		};
}

static inline void stack_trail_add_gap(struct stack_trail *trail)
{
	if (trail && trail->count)
		trail->frames[trail->count - 1].lacks_caller = true;
}

struct stack_walk;
struct stack_diagnosis;

/* After the walk: drops what its diagnosis refutes, and puts back what the code proves. */
void stack_trail_finish(const struct stack_walk *walk, const struct stack_diagnosis *diagnosis);

#endif
