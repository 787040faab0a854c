#include "unwind/stack_trail.h"

#include "unwind/call_graph.h"
#include "unwind/stack_walk.h"

/* A frame's place in its file. */
struct file_place {
	struct sampled_binary *binary;
	uint64_t address;
};

static bool find_place(struct frame_sites *sites, const struct trail_frame *from,
		       struct file_place *ret)
{
	struct stack_frame frame = { .address = from->address,
				     .exact = true,
				     .mapping = from->mapping };

	frame_sites_find_binary(sites, &frame);
	ret->binary = frame.binary;
	return frame.binary && frame.binary->has_tables && frame.binary->describes_frames &&
	       stack_frame_link_address(&frame, &ret->address);
}

static bool is_called_by(struct frame_sites *sites, const struct trail_frame *callee,
			 const struct file_place *function)
{
	struct file_place place;

	return find_place(sites, callee, &place) && place.binary == function->binary &&
	       function_calls(function->binary, function->address,
			      (struct function_bounds){ place.address - callee->into_function,
							place.address + 1 });
}

static void insert(struct stack_trail *trail, size_t position, const struct pv_mapping *mapping,
		   uint64_t address)
{
	struct trail_frame *frame = &trail->frames[position];

	memmove(frame + 1, frame, (trail->count++ - position) * sizeof(*frame));
	*frame = (struct trail_frame){ .address = address, .mapping = mapping, .put_back = true };
}

/*
 * The frame after a gap was read from the frame record of the function that it called. A direct
 * call names that function, unless the function may have handed over to another by a tail call.
 * The gap is closed only if it calls the frame before the gap.
 */
static void put_back_caller(struct frame_sites *sites, struct stack_trail *trail, size_t position)
{
	struct trail_frame *inner = &trail->frames[position];
	const struct trail_frame *outer = inner + 1;
	struct file_place call;

	/* On AArch64 a signal's frame record has the link register, whose call may be over. */
	if (inner->is_signal_frame || !find_place(sites, outer, &call))
		return;

	const struct file_place hidden = { call.binary, file_code_direct_callee(call.binary->file,
										call.address + 1) };
	const uint64_t start = hidden.address + (outer->address - call.address);

	if (!hidden.address || function_may_tail_call(hidden.binary, hidden.address))
		return;

	inner->lacks_caller = !is_called_by(sites, inner, &hidden);
	/* Unless it is recursive, the frame record was then its own. */
	if (!inner->lacks_caller || start != inner->address - inner->into_function)
		insert(trail, position + 1, outer->mapping, start);
}

/* The first thread's startup code calls main through a pointer. */
static bool put_back_main(const struct stack_walk *walk)
{
	const struct process *process = walk->viewpoint->process;
	struct trail_frame *last = &walk->trail->frames[walk->trail->count - 1];
	struct file_place place;

	if (walk->sample->tid != walk->sample->pid || !process || !process->program ||
	    !find_place(walk->sites, last, &place) ||
	    last->mapping->image != process->program->image)
		return false;

	const struct file_place main = { place.binary, place.binary->startup.main };

	if (!is_called_by(walk->sites, last, &main))
		return false;

	last->lacks_caller = false;
	insert(walk->trail, walk->trail->count, last->mapping,
	       main.address + (last->address - place.address));
	return true;
}

/* A register that held other data may have led to return addresses of calls long finished. */
static void drop_frames_beyond(struct stack_trail *trail, const struct stack_frame *blamed)
{
	for (size_t count = trail->count; count > 0; count--) {
		if (trail->frames[count - 1].address == blamed->address - !blamed->exact) {
			trail->count = count;
			return;
		}
	}
}

static enum trail_end end_of(const struct stack_walk *walk, const struct stack_diagnosis *diagnosis)
{
	if (diagnosis->state != PV_STACK_UNKNOWN)
		return diagnosis->state == PV_STACK_CUT ? TRAIL_CUT : TRAIL_ROOTED;
	/* A dump has the callers, but they cannot be found without the file. */
	return walk->sample->user_stack_size && diagnosis->cause != PV_CAUSE_UNPROVEN_ROOT
		       ? TRAIL_CUT
		       : TRAIL_UNVERIFIED;
}

void stack_trail_finish(const struct stack_walk *walk, const struct stack_diagnosis *diagnosis)
{
	struct stack_trail *trail = walk->trail;

	trail->end = end_of(walk, diagnosis);
	if (trail->count > 1 && trail->frames[trail->count - 1].is_startup_code)
		trail->count--;
	if (diagnosis->cause == PV_CAUSE_FRAME_POINTER_REUSED)
		drop_frames_beyond(trail, &diagnosis->blamed);
	if (!trail->puts_back_callers)
		return;

	if (diagnosis->cause == PV_CAUSE_ROOT_SKIPPED && trail->count < TRAIL_MOST_FRAMES &&
	    put_back_main(walk))
		trail->end = TRAIL_ROOTED;

	for (size_t i = 0; i + 1 < trail->count && trail->count < TRAIL_MOST_FRAMES; i++)
		if (trail->frames[i].lacks_caller)
			put_back_caller(walk->sites, trail, i);
}
