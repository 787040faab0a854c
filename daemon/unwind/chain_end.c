#include "unwind/chain_end.h"

#include "process/runtime.h"

struct stack_diagnosis diagnose_end_at_outermost(struct stack_walk *walk,
						 const struct chain_progress *progress)
{
	if (progress->gap_cause != PV_CAUSE_NONE)
		return stack_walk_diagnose(walk, PV_STACK_GAPPED, progress->gap_cause,
					   &progress->before_gap);
	return (struct stack_diagnosis){ .state = progress->crossed_unknown_code ? PV_STACK_ROOTED
										 : PV_STACK_WHOLE };
}

/* The first thread starts in the program, and any other in the C library or some file. */
static bool thread_cannot_start_in(const struct stack_walk *walk, const struct stack_frame *frame)
{
	const struct image *image = image_of(frame->mapping);

	if (image_is_jit_code(image) || stack_frame_is_in_vdso(frame))
		return true;
	if (walk->sample->tid != walk->sample->pid)
		return false;
	if (frame->binary && frame->binary->startup.main && image->has_code)
		return true;
	return image_is_shared_library(&image->view) && !image_is_c_library(&image->view);
}

/*
 * A fiber starts with a zero frame pointer, so its chain stops with no garbage. So may one that
 * code with no frame pointers has cut. That is told apart by whether the code around the end keeps
 * them.
 */
static bool may_end_at_fiber_start(const struct chain_progress *progress)
{
	const struct image *image = image_of(progress->last.mapping);
	const struct pv_mapping *callee = progress->callee_mapping;

	if (progress->ends_in_garbage || !callee)
		return false;
	if (image_is_jit_code(image))
		return image_is_jit_code(image_of(callee));
	return progress->callee_use == FRAME_POINTER_SET && !progress->reused_by.mapping &&
	       (callee->image == &image->view || image_is_shared_library(&image->view));
}

/* With no rule for the last frame, only the shape of the chain is left to go by. */
static struct stack_diagnosis ends_in_unknown_code(struct stack_walk *walk,
						   const struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;

	if (last->mapping && stack_walk_why_unknown(walk, last) != PV_CAUSE_TABLE_DAMAGED &&
	    (progress->frame_count == 1 ||
	     (thread_cannot_start_in(walk, last) && !may_end_at_fiber_start(progress))))
		return stack_walk_diagnose(walk, PV_STACK_CUT, PV_CAUSE_NO_CALLER, last);
	return stack_walk_give_up(walk, last);
}

/*
 * The tables say that the last function has a frame, so they cannot show whether it went on to use
 * the register for data, as some of Go's assembly does. It has if the kernel could read no frame
 * there. In Go, garbage shows it too, since every stack starts in the runtime.
 */
static struct stack_diagnosis ends_in_linked_frame(struct stack_walk *walk,
						   const struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;

	if (progress->reused_by.mapping)
		return stack_walk_diagnose(walk, PV_STACK_CUT, PV_CAUSE_FRAME_POINTER_REUSED,
					   &progress->reused_by);
	if (progress->ends_in_garbage ? stack_frame_is_in_go_program(last)
				      : progress->frame_count == 1)
		return stack_walk_diagnose(walk, PV_STACK_CUT, PV_CAUSE_FRAME_POINTER_REUSED, last);
	return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, PV_CAUSE_UNPROVEN_ROOT, last);
}

struct stack_diagnosis diagnose_end_elsewhere(struct stack_walk *walk,
					      struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;
	enum thread_start_answer start;

	if (progress->last_use == FRAME_POINTER_SET)
		return ends_in_linked_frame(walk, progress);

	start = stack_walk_thread_start(walk, last);
	if (start == THREAD_START_YES) {
		/* What a start function hides, and the garbage after it, are no loss. */
		if (progress->before_gap.address == last->address)
			progress->gap_cause = PV_CAUSE_NONE;
		progress->crossed_unknown_code &= !progress->broken;
		return diagnose_end_at_outermost(walk, progress);
	}
	if (progress->last_use == FRAME_POINTER_UNKNOWN)
		return ends_in_unknown_code(walk, progress);
	if (start == THREAD_START_MAYBE)
		return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, PV_CAUSE_UNPROVEN_ROOT, last);
	return stack_walk_diagnose(walk, PV_STACK_CUT,
				   progress->last_use == FRAME_POINTER_REUSED
					   ? PV_CAUSE_FRAME_POINTER_REUSED
					   : PV_CAUSE_FRAME_POINTER_UNSET,
				   last);
}

/* The last frame must then be main or the thread's start function, unless it hid that. */
struct stack_diagnosis diagnose_end_at_startup_code(struct stack_walk *walk,
						    struct chain_progress *progress)
{
	struct stack_diagnosis diagnosis;

	if (!chain_progress_hides_caller(progress))
		return diagnose_end_at_outermost(walk, progress);

	diagnosis = diagnose_end_elsewhere(walk, progress);
	if (diagnosis.state == PV_STACK_CUT && !progress->broken)
		diagnosis.cause = PV_CAUSE_ROOT_SKIPPED;
	return diagnosis;
}

/* Unknown code just before it may have hidden main or not. */
struct stack_diagnosis diagnose_end_at_missing_startup_code(struct stack_walk *walk,
							    struct chain_progress *progress)
{
	return progress->last_use == FRAME_POINTER_UNKNOWN
		       ? stack_walk_give_up(walk, &progress->last)
		       : diagnose_end_at_startup_code(walk, progress);
}
