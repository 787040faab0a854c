/* What the two ways of judging one user stack have in common. */
#ifndef PERFVET_UNWIND_STACK_WALK_H
#define PERFVET_UNWIND_STACK_WALK_H

#include <perfvet/callstack.h>

#include "unwind/stack_trail.h"

struct stack_diagnosis {
	enum pv_stack_state state;
	enum pv_stack_cause cause;
	struct stack_frame blamed; /* its site is no longer valid */
	uint32_t into_function;
	/* With PV_CAUSE_DUMP_TOO_SMALL: a dump would need at least the first, and at most the
	 * second. */
	uint64_t least_dump_bytes;
	uint64_t most_dump_bytes; /* 0 if the end of the stack is unknown */
};

enum perf_unwinder {
	PERF_UNWINDER_LIBUNWIND,
	PERF_UNWINDER_LIBDW,
	PERF_UNWINDER_OTHER, /* another tool made the recording */
};

#define RECORDED_BINARIES 4

/* What it takes to repeat a walk without making it; see known_chains.h. */
struct walk_record {
	uint64_t from_time; /* the mappings that it saw lasted from this time until the next */
	uint64_t until_time;
	struct {
		struct sampled_binary *binary;
		uint64_t count; /* of the addresses that it added to the binary's `fit.compared` */
	} compared[RECORDED_BINARIES];
	uint32_t binary_count;
	bool overflowed;
};

struct stack_walk {
	struct frame_sites *sites;
	const struct viewpoint *viewpoint;
	const struct pv_sample *sample;
	bool pointer_authentication; /* return addresses may carry a signature in their top bits */
	struct space_range range; /* of the latest look-up */
	bool in_target; /* a frame lay in an image that --target names */
	struct sampled_binary *leaf_in; /* that of the sampled address; or NULL */
	struct sampled_binary *misfit_in; /* the first that an address did not fit; or NULL */
	bool deeper_than_shown; /* by perf, unless it is asked for more */
	enum perf_unwinder perf_unwinder;
	enum pv_stack_cause misread_cause; /* why perf will not show the stack as it is; or none */
	struct stack_frame misread_at; /* only with such a cause */
	struct stack_trail *trail; /* that gets the frames; or NULL */
	struct walk_record record;
};

static inline const struct pv_mapping *stack_walk_mapping(struct stack_walk *walk, uint64_t address)
{
	struct space_range *range = &walk->range;

	if (address - range->start >= range->end - range->start) {
		*range = *space_find(walk->viewpoint->user, address, walk->viewpoint->time);
		walk->record.from_time = MAX(walk->record.from_time, range->from_time);
		walk->record.until_time = MIN(walk->record.until_time, range->until_time);
	}
	return range->mapping && range->mapping->image ? range->mapping : NULL;
}

/* Sets the address and mapping of a frame that has none, if it is a signed AArch64 address. */
void stack_walk_strip_signature(struct stack_walk *walk, struct stack_frame *frame);

/* The frame's site is described. */
static inline __attribute__((always_inline)) struct stack_frame
stack_walk_frame(struct stack_walk *walk, uint64_t address, bool exact)
{
	struct stack_frame frame = { .address = address,
				     .exact = exact,
				     .mapping = stack_walk_mapping(walk, address) };

	if (!frame.mapping && walk->pointer_authentication)
		stack_walk_strip_signature(walk, &frame);
	walk->in_target |= frame.mapping && frame.mapping->image->target;
	frame_sites_locate(walk->sites, &frame);
	if (G_UNLIKELY(!frame.site->described))
		frame_sites_describe(walk->sites, &frame);
	if (G_UNLIKELY(frame.site->fit > SITE_FITS) && !walk->misfit_in)
		walk->misfit_in = frame.binary;
	return frame;
}

/* Whether a frame that is believed is the outermost that matters. If so, it ends the trail. */
static inline bool stack_walk_ends_at(struct stack_walk *walk, const struct stack_frame *frame)
{
	if (frame->site->outermost)
		stack_trail_add(walk->trail, frame, false);
	return frame->site->outermost;
}

static inline bool stack_frame_is_in_go_program(const struct stack_frame *frame)
{
	return frame->binary && frame->binary->tables.go.function_count;
}

static inline bool stack_frame_is_in_missing_c_library(const struct stack_frame *frame)
{
	return !frame->binary && frame->mapping && image_is_c_library(frame->mapping->image);
}

/* It often has no table or is not at hand, but the kernel builds it with frame pointers. */
static inline bool stack_frame_is_in_vdso(const struct stack_frame *frame)
{
	return frame->mapping && frame->mapping->image->kind == PV_IMAGE_VDSO;
}

/* Each goroutine is made to return to the second instruction of runtime.goexit, after no call. */
static inline bool stack_frame_ends_goroutine(const struct stack_frame *frame)
{
	return frame->site->outermost == OUTERMOST_MAIN && frame->site->into_function < 4 &&
	       stack_frame_is_in_go_program(frame);
}

/* Whether the frame can be a real one, as opposed to whatever a reused register pointed to. */
static inline bool stack_frame_is_plausible(const struct stack_frame *frame)
{
	const struct frame_site *site = frame->site;

	return frame->mapping &&
	       (frame->exact || site->fit <= SITE_FITS || !frame->binary->image->has_code ||
		(site->rule && site->rule->signal_frame) || stack_frame_ends_goroutine(frame));
}

/*
 * Whether a return address that follows no call is the start of a function. makecontext() puts one
 * below a coroutine. Garbage may be one too, so ask only of an address that can be trusted. The
 * look-up invalidates the sites of other frames.
 */
bool stack_walk_ends_coroutine(struct stack_walk *walk, uint64_t address);

static inline void walk_record_add_compared(struct walk_record *record,
					    struct sampled_binary *binary, uint64_t count)
{
	size_t i = 0;

	while (i < record->binary_count && record->compared[i].binary != binary)
		i++;
	if (i == RECORDED_BINARIES) {
		record->overflowed = true;
		return;
	}
	if (i == record->binary_count) {
		record->compared[record->binary_count++].binary = binary;
		record->compared[i].count = 0;
	}
	record->compared[i].count += count;
}

/* For a frame that has a binary, and that would fit if the binary were the one that ran. */
static inline void stack_walk_test_binary(struct stack_walk *walk, const struct stack_frame *frame)
{
	walk_record_add_compared(&walk->record, frame->binary, 1);
	if (frame->site->in_proof && frame->site->fit == SITE_FITS)
		frame->binary->fit.compared++;
	else
		sample_fit_add_address(frame, walk->sample);
}

static inline struct stack_diagnosis stack_walk_diagnose(struct stack_walk *walk,
							 enum pv_stack_state state,
							 enum pv_stack_cause cause,
							 const struct stack_frame *blamed)
{
	struct stack_frame frame = { .address = blamed->address,
				     .exact = blamed->exact,
				     .mapping = blamed->mapping };

	frame_sites_locate(walk->sites, &frame);
	return (struct stack_diagnosis){ .state = state,
					 .cause = cause,
					 .blamed = frame,
					 .into_function = frame.site->into_function };
}

/* Why the code of a frame with no rule is unknown; PV_CAUSE_NONE if it is at hand. */
enum pv_stack_cause stack_walk_why_unknown(struct stack_walk *walk,
					   const struct stack_frame *frame);

static inline void stack_walk_add_misreading(struct stack_walk *walk, enum pv_stack_cause cause,
					     const struct stack_frame *frame)
{
	if (cause && !walk->misread_cause) {
		walk->misread_cause = cause;
		walk->misread_at = *frame;
	}
}

/* For a stack that ends at the frame with no sign of a break, and none of main. */
static inline struct stack_diagnosis stack_walk_give_up(struct stack_walk *walk,
							const struct stack_frame *last)
{
	return stack_walk_diagnose(walk, PV_STACK_UNKNOWN,
				   stack_walk_why_unknown(walk, last) ?: PV_CAUSE_UNPROVEN_ROOT,
				   last);
}

/* For a stack that has not reached main, and goes no further than this frame. */
enum thread_start_answer stack_walk_thread_start(struct stack_walk *walk,
						 const struct stack_frame *last);

#endif
