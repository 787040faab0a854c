#include "unwind/frame_pointers.h"

#include "unwind/chain_end.h"
#include "unwind/perf_unwinder.h"
#include "unwind/uprobes.h"

#define STARTUP_FRAMES 2 /* in the C library, between main and the entry point */

/*
 * The first thread passes main on its way to the C library, so that need not be at hand. Its one or
 * two frames end the chain on x86, and on AArch64 they lead on to the program's entry point.
 */
static bool is_missing_startup_code(struct stack_walk *walk,
				    const struct frame_pointer_chain *chain, size_t position,
				    const struct chain_progress *progress)
{
	if (walk->sample->tid != walk->sample->pid)
		return false;
	if (position + 1 == chain->count)
		return chain_progress_hides_caller(progress);

	for (size_t i = position + 1; i < chain->count && i <= position + STARTUP_FRAMES; i++) {
		const struct stack_frame frame = stack_walk_frame(walk, chain->frames[i], false);

		if (!stack_frame_is_in_missing_c_library(&frame))
			return frame.site->outermost == OUTERMOST_STARTUP;
	}
	return false;
}

/* perf ignores a link register that repeats the first return address. */
static bool link_register_differs_from_chain(const struct frame_pointer_chain *chain)
{
	return chain->link_register &&
	       (chain->count == 1 || chain->link_register != chain->frames[1]);
}

/* perf takes the caller from the link register if the tables say that it is still there. */
static bool caller_is_in_link_register(const struct frame_pointer_chain *chain,
				       const struct stack_frame *leaf)
{
	const struct unwind_rule *rule = leaf->site->rule;

	if (rule)
		return chain->link_register && rule->return_address.base == A64_LR &&
		       !rule->return_address.loaded;
	/* The vDSO has no table, and calls no other code. */
	return stack_frame_is_in_vdso(leaf) && link_register_differs_from_chain(chain) &&
	       chain->link_register - leaf->mapping->start >=
		       leaf->mapping->end - leaf->mapping->start;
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

/* Frame pointers played no part in a chain that an unwinder made, so only its end counts. */
static struct stack_diagnosis judge_unwound_chain(struct stack_walk *walk,
						  const struct frame_pointer_chain *chain)
{
	struct chain_progress progress;

	chain_progress_init(&progress, walk->trail);
	for (size_t i = 0; i < chain->count; i++) {
		const struct stack_frame frame = stack_walk_frame(walk, chain->frames[i], true);

		if (stack_walk_ends_at(walk, &frame))
			return (struct stack_diagnosis){ .state = PV_STACK_ROOTED };
		if (frame.mapping || i == 0)
			chain_progress_add_frame(&progress, &frame, FRAME_POINTER_UNKNOWN);
		else
			stack_trail_add_gap(walk->trail);
	}
	if (chain->limit_reached && !chain->limit_unknown)
		return stack_walk_diagnose(walk, PV_STACK_CUT, chain->limit_reached,
					   &progress.last);
	return diagnose_end_elsewhere(walk, &progress);
}

/*
 * Nearly every frame is a linked one that earlier stacks have shown to fit its file, in the same
 * mapping as the frame before it. Adds those from `first` on, and returns the position after them.
 */
static size_t add_familiar_frames(struct stack_walk *walk, const struct frame_pointer_chain *chain,
				  size_t first, struct chain_progress *progress)
{
	const struct space_range *range = &walk->range;
	struct stack_frame frame = { .mapping = range->mapping, .binary = progress->last.binary };
	size_t end = first;

	if (!frame.binary || frame.mapping != progress->last.mapping || progress->broken ||
	    progress->next_is_exact)
		return first;

	for (; end < chain->count && chain->frames[end] - range->start < range->end - range->start;
	     end++) {
		struct frame_site *site;

		frame.address = chain->frames[end];
		site = frame_sites_slot(walk->sites, frame_site_key(&frame));
		if (!site->described || !site->in_proof || site->fit != SITE_FITS ||
		    site->frame_pointer != FRAME_POINTER_SET || site->outermost || site->interrupts)
			break;
		progress->last.site = frame.site = site;
		stack_trail_add(walk->trail, &frame, false);
	}
	if (end == first)
		return first;

	progress->frame_count += end - first;
	progress->last.address = chain->frames[end - 1];
	progress->last.exact = false;
	progress->last_use = FRAME_POINTER_SET;
	if (progress->next_tests_binary) {
		frame.binary->fit.compared += end - first;
		walk_record_add_compared(&walk->record, frame.binary, end - first);
	}
	return end;
}

/* With its caller, if that is in the link register. Returns whether either is the outermost. */
static bool add_leaf(struct stack_walk *walk, const struct frame_pointer_chain *chain,
		     struct chain_progress *progress)
{
	const struct stack_frame leaf = stack_walk_frame(walk, chain->frames[0], true);
	struct stack_frame caller;

	if (stack_walk_ends_at(walk, &leaf))
		return true;
	if (!caller_is_in_link_register(chain, &leaf)) {
		if (link_register_differs_from_chain(chain) &&
		    perf_unwinder_trusts_link_register(walk, leaf.site))
			stack_walk_add_misreading(walk, PV_CAUSE_LEAF_DOUBLED, &leaf);
		chain_progress_add_frame(progress, &leaf,
					 chain->uprobe &&
							 uprobe_chain_has_caller(walk, chain, &leaf)
						 ? FRAME_POINTER_SET
						 : leaf.site->frame_pointer);
		return false;
	}

	chain_progress_add_frame(progress, &leaf, FRAME_POINTER_SET);
	caller = stack_walk_frame(walk, chain->link_register, false);
	if (caller.address != chain->link_register)
		chain_progress_add_gap(progress, &leaf, PV_CAUSE_SIGNED_LINK_REGISTER);
	if (!stack_frame_is_plausible(&caller))
		chain_progress_add_garbage(progress, &caller);
	else if (stack_walk_ends_at(walk, &caller))
		return true;
	else
		chain_progress_add_frame(progress, &caller, caller.site->frame_pointer);
	return false;
}

static bool ends_at_depth_limit(const struct frame_pointer_chain *chain,
				const struct chain_progress *progress)
{
	return chain->limit_reached && !progress->ends_in_garbage && !progress->broken &&
	       (!chain->limit_unknown || progress->last_use == FRAME_POINTER_SET);
}

struct stack_diagnosis frame_pointers_judge(struct stack_walk *walk,
					    const struct frame_pointer_chain *chain)
{
	struct chain_progress progress;

	if (chain->unwound)
		return judge_unwound_chain(walk, chain);
	chain_progress_init(&progress, walk->trail);
	if (add_leaf(walk, chain, &progress))
		return diagnose_end_at_outermost(walk, &progress);

	for (size_t i = 1; i < chain->count; i++) {
		if (!progress.ends_in_garbage &&
		    (i = add_familiar_frames(walk, chain, i, &progress)) == chain->count)
			break;

		struct stack_frame frame =
			stack_walk_frame(walk, chain->frames[i], progress.next_is_exact);
		const bool plausible = stack_frame_is_plausible(&frame);
		const bool believed = plausible || progress.all_frames_linked;

		if (!plausible && frame.binary) {
			if (lies_in_call(walk, &frame))
				return judge_unwound_chain(walk, chain);
			if (progress.last_use == FRAME_POINTER_SET && !progress.reused_by.mapping &&
			    stack_walk_ends_coroutine(walk, frame.address))
				return diagnose_end_at_outermost(walk, &progress);
			frame_sites_locate(walk->sites, &frame);
		}
		if (progress.next_tests_binary && frame.binary &&
		    (frame.site->fit == SITE_FITS || (!plausible && has_caller(walk, chain, i))))
			stack_walk_test_binary(walk, &frame);

		if (believed && stack_walk_ends_at(walk, &frame))
			return frame.site->outermost == OUTERMOST_MAIN
				       ? diagnose_end_at_outermost(walk, &progress)
				       : diagnose_end_at_startup_code(walk, &progress);
		if (stack_frame_is_in_missing_c_library(&frame) &&
		    is_missing_startup_code(walk, chain, i, &progress))
			return diagnose_end_at_missing_startup_code(walk, &progress);
		if (plausible)
			chain_progress_add_frame(&progress, &frame, frame.site->frame_pointer);
		else
			chain_progress_add_garbage(&progress, &frame);
	}
	if (ends_at_depth_limit(chain, &progress))
		return stack_walk_diagnose(walk, PV_STACK_CUT, chain->limit_reached,
					   &progress.last);
	return diagnose_end_elsewhere(walk, &progress);
}
