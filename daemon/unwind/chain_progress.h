/* What the frames of a frame pointer chain have shown so far, from the innermost outwards. */
#ifndef PERFVET_UNWIND_CHAIN_PROGRESS_H
#define PERFVET_UNWIND_CHAIN_PROGRESS_H

#include "unwind/stack_walk.h"

/*
 * An entry of the chain is a *frame* if it can be a return address. Otherwise it is *garbage*:
 * whatever the kernel found where a register that held other data pointed.
 */
struct chain_progress {
	struct stack_trail *trail; /* the walk's */
	size_t frame_count;
	bool all_frames_linked; /* each had set up the frame pointer, so the next is its caller */
	bool crossed_unknown_code; /* a caller may be missing where no table tells */
	bool ends_in_garbage;
	/* Garbage followed a function that kept no frame pointer. No later frame is believed. */
	bool broken;

	bool next_is_exact; /* it is an interrupted instruction, and follows no call */
	bool next_tests_binary; /* if it follows no call, its file is not the one that ran */

	struct stack_frame last; /* the outermost frame that is believed */
	enum frame_pointer_use last_use;
	const struct pv_mapping *callee_mapping; /* these two are of the frame before that */
	enum frame_pointer_use callee_use;

	struct stack_frame reused_by; /* the outermost that reused the register; or unmapped */
	struct stack_frame before_gap; /* the first frame whose caller is missing */
	enum pv_stack_cause gap_cause; /* PV_CAUSE_NONE if there is no such frame */
};

/* Member by member, since clearing all of it at once takes as long as passing several frames. */
static inline void chain_progress_init(struct chain_progress *progress, struct stack_trail *trail)
{
	progress->trail = trail;
	if (trail)
		trail->count = 0;
	progress->frame_count = 0;
	progress->all_frames_linked = progress->next_tests_binary = true;
	progress->crossed_unknown_code = progress->ends_in_garbage = false;
	progress->broken = progress->next_is_exact = false;
	progress->last = progress->reused_by = progress->before_gap = (struct stack_frame){ 0 };
	progress->last_use = progress->callee_use = FRAME_POINTER_UNKNOWN;
	progress->callee_mapping = NULL;
	progress->gap_cause = PV_CAUSE_NONE;
}

static inline void chain_progress_add_gap(struct chain_progress *progress,
					  const struct stack_frame *frame,
					  enum pv_stack_cause cause)
{
	if (progress->gap_cause == PV_CAUSE_NONE) {
		progress->before_gap = *frame;
		progress->gap_cause = cause;
	}
}

static inline void chain_progress_add_frame(struct chain_progress *progress,
					    const struct stack_frame *frame,
					    enum frame_pointer_use use)
{
	progress->frame_count++;
	progress->next_is_exact = frame->site->interrupts;
	if (progress->broken)
		return;

	progress->ends_in_garbage = false;
	progress->callee_mapping = progress->last.mapping;
	progress->callee_use = progress->last_use;
	progress->last = *frame;
	progress->last_use = use;
	stack_trail_add(progress->trail, frame,
			use == FRAME_POINTER_UNTOUCHED || use == FRAME_POINTER_REUSED);
	if (G_LIKELY(use == FRAME_POINTER_SET))
		return;

	/* Once a linked chain has contradicted a binary, that binary's tables mean nothing. */
	progress->next_tests_binary &= !progress->all_frames_linked;
	progress->all_frames_linked = false;
	if (use == FRAME_POINTER_UNKNOWN)
		progress->crossed_unknown_code |= !stack_frame_is_in_vdso(frame);
	else
		chain_progress_add_gap(progress, frame,
				       frame->site->rule->signal_frame ? PV_CAUSE_SIGNAL
								       : PV_CAUSE_CALLER_SKIPPED);
	if (use == FRAME_POINTER_REUSED)
		progress->reused_by = *frame;
}

/* Whether the entry after the last frame cannot be its true caller. */
static inline bool chain_progress_hides_caller(const struct chain_progress *progress)
{
	return progress->last_use == FRAME_POINTER_UNTOUCHED ||
	       progress->last_use == FRAME_POINTER_REUSED;
}

static inline void chain_progress_add_garbage(struct chain_progress *progress,
					      const struct stack_frame *garbage)
{
	stack_trail_add_gap(progress->trail);
	progress->next_tests_binary &= garbage->mapping != NULL;
	progress->all_frames_linked = progress->next_is_exact = false;
	progress->crossed_unknown_code = progress->ends_in_garbage = true;
	progress->broken |= chain_progress_hides_caller(progress);
}

#endif
