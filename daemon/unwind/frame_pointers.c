#include "unwind/frame_pointers.h"

#include "process/runtime.h"
#include "unwind/uprobes.h"

#define STARTUP_FRAMES 2 /* in the C library, between main and the entry point */

struct chain_progress {
	bool sound; /* every frame so far is known to lead to its true caller */
	bool testifies; /* the next return address is evidence about its binary */
	bool blind; /* the chain has gone through code that no table describes */
	bool derailed; /* garbage has followed a function that kept no frame pointer */
	bool next_is_exact;
	bool ends_in_garbage;
	enum frame_pointer_use callee_use;
	const struct pv_mapping *callee_mapping; /* of the frame before the last */
	size_t plausible_count;

	struct stack_frame last; /* the outermost plausible frame, before any derailment */
	enum frame_pointer_use last_use;
	struct stack_frame
		reuser; /* the outermost function that reused the register; or unmapped */
	struct stack_frame gap; /* the first frame after which one is missing */
	enum pv_stack_cause gap_cause;
};

/* Member by member, since clearing all of it at once takes as long as passing several frames. */
static inline void progress_init(struct chain_progress *progress, bool sound)
{
	progress->sound = progress->testifies = sound;
	progress->blind = progress->derailed = progress->next_is_exact = false;
	progress->ends_in_garbage = false;
	progress->callee_use = FRAME_POINTER_UNKNOWN;
	progress->callee_mapping = NULL;
	progress->plausible_count = 0;
	progress->last = progress->reuser = progress->gap = (struct stack_frame){ 0 };
	progress->last_use = FRAME_POINTER_UNKNOWN;
	progress->gap_cause = PV_CAUSE_NONE;
}

static void note_gap(struct chain_progress *progress, const struct stack_frame *frame,
		     enum pv_stack_cause cause)
{
	if (progress->gap_cause == PV_CAUSE_NONE) {
		progress->gap = *frame;
		progress->gap_cause = cause;
	}
}

static inline void pass_through(struct chain_progress *progress, const struct stack_frame *frame,
				enum frame_pointer_use use)
{
	const struct frame_site *site = frame->site;

	progress->plausible_count++;
	progress->next_is_exact = site->interrupts;
	if (progress->derailed)
		return;

	progress->ends_in_garbage = false;
	progress->callee_use = progress->last_use;
	progress->callee_mapping = progress->last.mapping;
	progress->last = *frame;
	progress->last_use = use;
	if (G_LIKELY(use == FRAME_POINTER_SET))
		return;

	/* Once a sound chain has contradicted a binary, that binary's tables mean nothing. */
	progress->testifies &= !progress->sound;
	progress->sound = false;
	if (use == FRAME_POINTER_UNKNOWN)
		progress->blind = true;
	else
		note_gap(progress, frame,
			 site->rule->signal_frame ? PV_CAUSE_SIGNAL : PV_CAUSE_CALLER_SKIPPED);
	if (use == FRAME_POINTER_REUSED)
		progress->reuser = *frame;
}

/* Whether the frame after the last one so far cannot be its true caller. */
static bool hides_caller(const struct chain_progress *progress)
{
	return progress->last_use == FRAME_POINTER_UNTOUCHED ||
	       progress->last_use == FRAME_POINTER_REUSED;
}

static void pass_garbage(struct chain_progress *progress, const struct stack_frame *frame)
{
	progress->testifies &= frame->mapping != NULL;
	progress->sound = false;
	progress->blind = progress->ends_in_garbage = true;
	progress->next_is_exact = false;
	progress->derailed |= hides_caller(progress);
}

static struct stack_verdict rooted(struct stack_walk *walk, const struct chain_progress *progress)
{
	if (progress->gap_cause != PV_CAUSE_NONE)
		return stack_walk_verdict(walk, PV_STACK_GAPPED, progress->gap_cause,
					  &progress->gap);
	return (struct stack_verdict){ .state =
					       progress->blind ? PV_STACK_ROOTED : PV_STACK_WHOLE };
}

/*
 * The first thread starts in the program, and any other in the C library or a function of a file.
 */
static bool cannot_be_root(const struct stack_walk *walk, const struct stack_frame *frame)
{
	const struct image *image = image_of(frame->mapping);

	if (image_is_jit_code(image) || image->view.kind == PV_IMAGE_VDSO)
		return true;
	if (walk->sample->tid != walk->sample->pid)
		return false;
	if (frame->binary && frame->binary->roots.main && image->has_code)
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
	return progress->callee_use == FRAME_POINTER_SET && !progress->reuser.mapping &&
	       (callee->image == &image->view || image_is_shared_library(&image->view));
}

/* With no rule for the last frame, only the shape of the chain is left to go by. */
static struct stack_verdict judge_by_shape(struct stack_walk *walk,
					   const struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;
	const enum pv_stack_cause lack = stack_frame_lack(walk, last);

	if (lack != PV_CAUSE_TABLE_DAMAGED && last->mapping &&
	    (progress->plausible_count == 1 ||
	     (cannot_be_root(walk, last) && !may_end_at_fiber_start(progress))))
		return stack_walk_verdict(walk, PV_STACK_CUT, PV_CAUSE_NO_CALLER, last);
	return stack_walk_verdict(walk, PV_STACK_UNKNOWN, lack ?: PV_CAUSE_UNPROVEN_ROOT, last);
}

/*
 * The tables say that the last function has a frame, so they cannot show whether it went on to use
 * the register for data, as some of Go's assembly does. It has if the kernel could read no frame
 * there. In Go, garbage shows it too, since every stack starts in the runtime.
 */
static struct stack_verdict judge_end_at_frame(struct stack_walk *walk,
					       const struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;

	if (progress->reuser.mapping)
		return stack_walk_verdict(walk, PV_STACK_CUT, PV_CAUSE_FRAME_POINTER_REUSED,
					  &progress->reuser);
	if ((progress->plausible_count == 1 && !progress->ends_in_garbage) ||
	    (progress->ends_in_garbage && last->binary && last->binary->tables.go.function_count))
		return stack_walk_verdict(walk, PV_STACK_CUT, PV_CAUSE_FRAME_POINTER_REUSED, last);
	return stack_walk_verdict(walk, PV_STACK_UNKNOWN, PV_CAUSE_UNPROVEN_ROOT, last);
}

/* For a last frame that is not known to have set up the frame pointer. */
static struct stack_verdict judge_end(struct stack_walk *walk, struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;
	enum thread_start_answer start;

	start = stack_walk_thread_start(walk, last);
	if (start == THREAD_START_YES) {
		if (progress->gap.address == last->address)
			progress->gap_cause = PV_CAUSE_NONE;
		progress->blind &= !progress->derailed;
		return rooted(walk, progress);
	}
	if (progress->last_use == FRAME_POINTER_UNKNOWN)
		return judge_by_shape(walk, progress);
	if (start == THREAD_START_MAYBE && !last->exact)
		return stack_walk_verdict(walk, PV_STACK_UNKNOWN, PV_CAUSE_UNPROVEN_ROOT, last);
	return stack_walk_verdict(walk, PV_STACK_CUT,
				  progress->last_use == FRAME_POINTER_REUSED
					  ? PV_CAUSE_FRAME_POINTER_REUSED
					  : PV_CAUSE_FRAME_POINTER_UNSET,
				  last);
}

/* The startup code calls main or the thread's start function, so that must be the last frame. */
static struct stack_verdict judge_arrival_at_startup(struct stack_walk *walk,
						     struct chain_progress *progress)
{
	struct stack_verdict verdict;

	if (!hides_caller(progress))
		return rooted(walk, progress);

	verdict = judge_end(walk, progress);
	if (verdict.state == PV_STACK_CUT && !progress->derailed)
		verdict.cause = PV_CAUSE_ROOT_SKIPPED;
	return verdict;
}

static bool is_in_missing_c_library(const struct stack_frame *frame)
{
	return !frame->binary && frame->mapping && image_is_c_library(frame->mapping->image);
}

/*
 * The first thread passes main on its way to the C library, so that need not be at hand. Its one or
 * two frames end the chain on x86, and on AArch64 they lead on to the program's entry point.
 */
static bool is_missing_startup(struct stack_walk *walk, const struct frame_pointer_chain *chain,
			       size_t position, const struct chain_progress *progress)
{
	if (walk->sample->tid != walk->sample->pid)
		return false;
	if (position + 1 == chain->count)
		return hides_caller(progress);

	for (size_t i = position + 1; i < chain->count && i <= position + STARTUP_FRAMES; i++) {
		const struct stack_frame frame = stack_walk_frame(walk, chain->frames[i], false);

		if (!is_in_missing_c_library(&frame))
			return frame.site->root == ROOT_STARTUP;
	}
	return false;
}

/* Code that is not at hand may have hidden main or not. */
static struct stack_verdict judge_arrival_at_missing_startup(struct stack_walk *walk,
							     struct chain_progress *progress)
{
	const struct stack_frame *last = &progress->last;

	if (progress->last_use != FRAME_POINTER_UNKNOWN)
		return judge_arrival_at_startup(walk, progress);
	return stack_walk_verdict(walk, PV_STACK_UNKNOWN,
				  stack_frame_lack(walk, last) ?: PV_CAUSE_UNPROVEN_ROOT, last);
}

/* perf takes the caller from the link register if the tables say that it is still there. */
static bool caller_is_in_link_register(const struct frame_pointer_chain *chain,
				       const struct frame_site *leaf)
{
	return chain->link_register && leaf->rule && leaf->rule->return_address.base == A64_LR &&
	       !leaf->rule->return_address.loaded;
}

/* The outermost return address may be made up, as a coroutine's is, and need follow no call. */
static bool has_caller(struct stack_walk *walk, const struct frame_pointer_chain *chain,
		       size_t position)
{
	return position + 1 < chain->count && stack_walk_mapping(walk, chain->frames[position + 1]);
}

/* An unwinder, such as perf inject's, gives an address inside each call, not the one after it. */
static bool lies_in_call(struct stack_walk *walk, const struct stack_frame *frame)
{
	return stack_walk_frame(walk, frame->address + 1, false).site->fit == SITE_FITS;
}

/* Frame pointers played no part in such a chain, so only its end tells anything. */
static struct stack_verdict judge_unwound(struct stack_walk *walk,
					  const struct frame_pointer_chain *chain)
{
	struct chain_progress progress;

	progress_init(&progress, false);
	for (size_t i = 0; i < chain->count; i++) {
		const struct stack_frame frame = stack_walk_frame(walk, chain->frames[i], true);

		if (frame.site->root)
			return (struct stack_verdict){ .state = PV_STACK_ROOTED };
		if (frame.mapping || i == 0)
			pass_through(&progress, &frame, FRAME_POINTER_UNKNOWN);
	}
	if (chain->limit_reached && !chain->limit_unknown)
		return stack_walk_verdict(walk, PV_STACK_CUT, chain->limit_reached, &progress.last);
	return judge_end(walk, &progress);
}

/*
 * Nearly every frame is a return address that earlier stacks have shown to be sound, in the same
 * mapping as the frame before it. Passes those from `first` on, and returns the position after
 * them.
 */
static size_t pass_known_frames(struct stack_walk *walk, const struct frame_pointer_chain *chain,
				size_t first, struct chain_progress *progress)
{
	const struct space_range *range = &walk->range;
	struct stack_frame frame = { .mapping = range->mapping, .binary = progress->last.binary };
	size_t end = first;

	if (!frame.binary || frame.mapping != progress->last.mapping || progress->derailed ||
	    progress->next_is_exact)
		return first;

	for (; end < chain->count && chain->frames[end] - range->start < range->end - range->start;
	     end++) {
		struct frame_site *site;

		frame.address = chain->frames[end];
		site = frame_sites_slot(walk->sites, frame_site_key(&frame));
		if (!site->described || !site->counted || site->fit != SITE_FITS ||
		    site->frame_pointer != FRAME_POINTER_SET || site->root || site->interrupts)
			break;
		progress->last.site = site;
	}
	if (end == first)
		return first;

	progress->plausible_count += end - first;
	progress->last.address = chain->frames[end - 1];
	progress->last.exact = false;
	progress->last_use = FRAME_POINTER_SET;
	if (progress->testifies)
		frame.binary->fit.compared += end - first;
	return end;
}

struct stack_verdict frame_pointers_judge(struct stack_walk *walk,
					  const struct frame_pointer_chain *chain)
{
	struct chain_progress progress;
	struct stack_frame frame = stack_walk_frame(walk, chain->frames[0], true);
	bool plausible = true;

	if (chain->unwound)
		return judge_unwound(walk, chain);
	progress_init(&progress, true);
	if (frame.site->root)
		return rooted(walk, &progress);
	if (caller_is_in_link_register(chain, frame.site)) {
		pass_through(&progress, &frame, FRAME_POINTER_SET);
		frame = stack_walk_frame(walk, chain->link_register, false);
		if (!stack_frame_is_plausible(&frame))
			pass_garbage(&progress, &frame);
		else if (frame.site->root)
			return rooted(walk, &progress);
		else
			pass_through(&progress, &frame, frame.site->frame_pointer);
	} else if (chain->uprobe && uprobe_chain_has_caller(walk, chain, &frame)) {
		pass_through(&progress, &frame, FRAME_POINTER_SET);
	} else {
		pass_through(&progress, &frame, frame.site->frame_pointer);
	}

	for (size_t i = 1; i < chain->count; i++) {
		if (plausible && (i = pass_known_frames(walk, chain, i, &progress)) == chain->count)
			break;

		frame = stack_walk_frame(walk, chain->frames[i], progress.next_is_exact);
		plausible = stack_frame_is_plausible(&frame);
		if (!plausible && frame.binary) {
			if (lies_in_call(walk, &frame))
				return judge_unwound(walk, chain);
			if (progress.last_use == FRAME_POINTER_SET && !progress.reuser.mapping &&
			    stack_walk_ends_coroutine(walk, frame.address))
				return rooted(walk, &progress);
			frame_sites_locate(walk->sites, &frame);
		}
		if (progress.testifies && frame.binary &&
		    (frame.site->fit == SITE_FITS || (!plausible && has_caller(walk, chain, i))))
			stack_walk_compare(walk, &frame);

		if (frame.site->root == ROOT_MAIN && (plausible || progress.sound))
			return rooted(walk, &progress);
		if (frame.site->root == ROOT_STARTUP && (plausible || progress.sound))
			return judge_arrival_at_startup(walk, &progress);
		if (is_in_missing_c_library(&frame) &&
		    is_missing_startup(walk, chain, i, &progress))
			return judge_arrival_at_missing_startup(walk, &progress);
		if (plausible)
			pass_through(&progress, &frame, frame.site->frame_pointer);
		else
			pass_garbage(&progress, &frame);
	}
	if (chain->limit_reached && plausible && !progress.derailed &&
	    (!chain->limit_unknown || progress.last_use == FRAME_POINTER_SET))
		return stack_walk_verdict(walk, PV_STACK_CUT, chain->limit_reached, &progress.last);
	return progress.last_use == FRAME_POINTER_SET ? judge_end_at_frame(walk, &progress)
						      : judge_end(walk, &progress);
}
