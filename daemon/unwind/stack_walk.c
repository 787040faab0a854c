#include "unwind/stack_walk.h"

#include "process/runtime.h"

void stack_walk_strip_signature(struct stack_walk *walk, struct stack_frame *frame)
{
	/* The signature fills the bits above the address. The recording omits how many. */
	static const unsigned address_bits[] = { 52, 48, 47, 42, 39 };

	for (size_t i = 0; !frame->exact && i < G_N_ELEMENTS(address_bits); i++) {
		const uint64_t stripped = frame->address & ((UINT64_C(1) << address_bits[i]) - 1);

		if (stripped != frame->address &&
		    (frame->mapping = stack_walk_mapping(walk, stripped))) {
			frame->address = stripped;
			return;
		}
	}
}

enum pv_stack_cause stack_walk_why_unknown(struct stack_walk *walk, const struct stack_frame *frame)
{
	const struct sampled_binary *binary = frame->binary;

	if (!frame->mapping)
		return PV_CAUSE_BINARY_MISSING;
	if (image_is_jit_code(image_of(frame->mapping)))
		return PV_CAUSE_NONE;
	if (binary && binary->has_tables && binary->image->has_code) {
		struct stack_frame located = *frame;

		frame_sites_locate(walk->sites, &located);
		return located.site->rule_unreadable || frame_tables_damage(&binary->tables)
			       ? PV_CAUSE_TABLE_DAMAGED
			       : PV_CAUSE_NONE;
	}
	if (image_is_c_library(frame->mapping->image))
		return PV_CAUSE_ENDS_IN_C_LIBRARY;
	return binary && binary->image->has_code ? PV_CAUSE_OTHER_MACHINE : PV_CAUSE_BINARY_MISSING;
}

enum thread_start_answer stack_walk_thread_start(struct stack_walk *walk,
						 const struct stack_frame *last)
{
	struct stack_frame frame = *last;

	frame_sites_locate(walk->sites, &frame);
	if (frame.site->starts_fiber)
		return THREAD_START_YES;
	return walk->sample->tid == walk->sample->pid ? THREAD_START_NO
						      : stack_frame_thread_start(&frame);
}

bool stack_walk_ends_coroutine(struct stack_walk *walk, uint64_t address)
{
	const struct stack_frame frame = stack_walk_frame(walk, address, true);

	return frame.binary && frame.site->rule && frame.site->into_function == 0 &&
	       frame.binary->startup.is_in_file;
}
