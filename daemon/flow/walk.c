#include "flow/walk.h"

/* The first stretches that pass over an edge are kept for the culprit search. After that, the two
 * blocks are linked and the edge takes the fast path. */
#define KEPT_WALKS 3

static void count_branches(struct flow_walk *walk)
{
	source_count_branches(walk->source, walk->mapping, walk->uncounted_branches, walk->blocks);
	walk->source->view.in_kernel |= walk->kernel && walk->uncounted_branches;
	walk->uncounted_branches = 0;
}

static void keep_stretch(struct flow_walk *walk, enum stretch_end ending, uint64_t address)
{
	struct stretch *stretch = &walk->stretch;

	stretch->ending = walk->stretch_open ? ending : STRETCH_ENDS_OPEN;
	stretch->end = stretch->ending == STRETCH_ENDS_OPEN ? 0 : address - walk->bias;
	if (walk->contradicted) {
		walk->contradiction.stretch = g_memdup2(stretch, stretch_bytes(stretch));
		source_contradict(walk->source, &walk->contradiction);
	} else {
		evidence_add_passed(&walk->source->verifier->evidence, walk->blocks, stretch);
	}
	walk->contradicted = false;
}

static inline void close_stretch(struct flow_walk *walk, enum stretch_end ending, uint64_t address)
{
	if (G_UNLIKELY(walk->contradicted || (walk->stretch_open && walk->stretch_novel)))
		keep_stretch(walk, ending, address);
	walk->stretch_open = false;
}

static void open_stretch(struct flow_walk *walk)
{
	walk->stretch.start = walk->block->start;
	walk->stretch.atom_count = 0;
	walk->stretch.atoms[0] = 0;
	walk->stretch_open = true;
	walk->stretch_novel = false;
}

/* A long loop would fill the stretch before a fault, so it starts again from where the code led. */
static void make_room(struct flow_walk *walk)
{
	if (walk->state == WALK_AT) {
		close_stretch(walk, STRETCH_ENDS_OPEN, 0);
		open_stretch(walk);
	} else {
		walk->stretch_open = false;
	}
}

static inline void record_atoms(struct flow_walk *walk, uint64_t atoms, unsigned count)
{
	struct stretch *stretch = &walk->stretch;
	unsigned word;
	unsigned shift;

	if (G_UNLIKELY(walk->stretch_open && stretch->atom_count + count >= STRETCH_MAX_ATOMS))
		make_room(walk);
	if (!walk->stretch_open)
		return;

	word = stretch->atom_count / 64;
	shift = stretch->atom_count % 64;
	stretch->atoms[word] |= atoms << shift;
	if (G_UNLIKELY(shift + count >= 64))
		stretch->atoms[word + 1] = atoms >> (64 - shift);
	stretch->atom_count += count;
}

static void lose_calls(struct flow_walk *walk)
{
	walk->returns.count = 0;
	walk->returns_complete = false;
}

static void enter_range(struct flow_walk *walk, uint64_t address)
{
	const struct traced_range *traced = source_range_at(walk->source, address);

	/* A stretch is replayed in one piece of code. */
	close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	count_branches(walk);
	walk->came_from = NULL;
	walk->blocks = traced->blocks;
	walk->mapping = traced->addresses.mapping;
	walk->bias = traced->blocks ? traced->addresses.window.bias : 0;
	walk->range_start = traced->addresses.start;
	walk->range_size = traced->addresses.size;
	walk->kernel = traced->addresses.kernel;
}

/* Returns whether it stayed in the same address range. */
static inline bool go_to(struct flow_walk *walk, uint64_t address)
{
	const bool stays = address - walk->range_start < walk->range_size;

	if (!stays)
		enter_range(walk, address);
	walk->block = walk->blocks ? blocks_at(walk->blocks, address - walk->bias) : NULL;
	walk->state = walk->block ? WALK_AT : WALK_LOST;
	return stays;
}

static void get_lost(struct flow_walk *walk)
{
	close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	walk->state = WALK_LOST;
	lose_calls(walk);
}

static void contradict(struct flow_walk *walk, uint32_t index, enum conflict conflict,
		       uint64_t link_address, uint64_t traced)
{
	const uint64_t expected = walk->block->start + walk->bias;
	struct contradiction *found = &walk->contradiction;

	*found = (struct contradiction){
		.conflict = conflict,
		.where = source_location(walk->source, index),
		.bias = walk->bias,
		.expected = expected,
		.traced = traced,
		.backwards = walk->state == WALK_AT && traced < expected &&
			     (conflict == CONFLICT_OTHER_ADDRESS ||
			      conflict == CONFLICT_STRAY_EXCEPTION),
		.blocks = walk->blocks,
	};
	found->where.known |= PV_AT_ADDRESS;
	found->where.address = link_address + walk->bias;
	found->where.mapping = walk->mapping;
	if (!walk->stretch_open)
		open_stretch(walk);
	walk->contradicted = true;
	walk->state = WALK_LOST;
	lose_calls(walk);
}

static void run(struct flow_walk *walk, uint64_t link_start, uint64_t link_limit)
{
	const struct trace_probe *probe = walk->source->verifier->observer->probe;

	walk->source->instructions += (link_limit - link_start) / 4;
	if (probe && link_limit > link_start)
		probe->range(probe->context, walk->source->view.cpu, link_start + walk->bias,
			     link_limit + walk->bias);
}

/* With a return stack, the tracer leaves out a target that is on top of it. */
static void return_unannounced(struct flow_walk *walk, uint32_t index)
{
	const struct block *branch = walk->block;
	uint64_t target;

	if (walk->source->rules.return_stack &&
	    (branch->last.call || (!walk->returns.count && !walk->returns_complete)))
		get_lost(walk);
	else if (return_stack_pop(&walk->returns, &target))
		go_to(walk, target);
	else
		contradict(walk, index, CONFLICT_NO_TARGET, block_last_address(branch), 0);
}

/* Leaves the walk at a block that ends in an atom, or lost. */
static void reach_branch(struct flow_walk *walk, uint32_t index)
{
	if (walk->state == WALK_WAITING)
		return_unannounced(walk, index);

	while (walk->state == WALK_AT && walk->block->end != BLOCK_ENDS_IN_ATOM) {
		const struct block *block = walk->block;

		run(walk, block->start, block_limit(block));
		if (block->end == BLOCK_GOES_ON)
			go_to(walk, block_limit(block) + walk->bias);
		else if (block->end == BLOCK_ENDS_AT_DATA)
			contradict(walk, index, CONFLICT_RAN_INTO_DATA, block_limit(block), 0);
		else
			get_lost(walk);
	}
}

static void follow_branch(struct flow_walk *walk, uint32_t index, bool taken)
{
	struct block *block = walk->block;
	const struct instruction *last = &block->last;
	const bool branches = taken && instruction_is_branch(last);
	const bool pushes = branches && last->call && walk->source->rules.return_stack;
	const bool novel = block->walks[taken] < KEPT_WALKS;
	const bool routine = !novel && !pushes && !walk->source->verifier->observer->probe;

	run(walk, block->start, block_limit(block));
	block->walks[taken] += novel;
	walk->stretch_novel |= novel;
	walk->came_from = block;
	if (pushes)
		return_stack_push(&walk->returns, block_limit(block) + walk->bias);

	if (!taken && instruction_always_leaves(last) && !last->target_unknown) {
		contradict(walk, index, CONFLICT_NOT_TAKEN, block_last_address(block), 0);
	} else if (branches && last->kind == INSTRUCTION_INDIRECT) {
		walk->state = WALK_WAITING;
		block->awaits_target = routine;
	} else if (last->target_unknown && (taken || !last->conditional)) {
		get_lost(walk);
	} else {
		const uint64_t next =
			branches ? block_last_address(block) + (uint64_t)last->displacement
				 : block_limit(block);

		if (go_to(walk, next + walk->bias) && walk->block && !walk->block->poked && routine)
			block->next[taken] = walk->block;
	}
}

/* Returns how many of the atoms it took, along edges that are already linked. */
static inline unsigned follow_links(struct flow_walk *walk, uint32_t atoms, unsigned count)
{
	const struct block *came_from = walk->came_from;
	struct block *block = walk->block;
	uint64_t instructions = 0;
	unsigned done = 0;

	for (struct block *next; done < count && (next = block->next[atoms >> done & 1]); done++) {
		instructions += block->length;
		came_from = block;
		block = next;
	}
	if (done < count && block->awaits_target && (atoms >> done & 1)) {
		instructions += block->length;
		walk->state = WALK_WAITING;
		done++;
	}
	walk->uncounted_branches += done;
	walk->came_from = came_from;
	walk->block = block;
	walk->source->instructions += instructions;
	return done;
}

static G_GNUC_NO_INLINE void take_atoms_slowly(struct flow_walk *walk, uint32_t index,
					       uint32_t atoms, unsigned count)
{
	while (count) {
		unsigned done = 0;

		reach_branch(walk, index);
		if (walk->state != WALK_AT)
			break;
		if (!walk->stretch_open) {
			open_stretch(walk);
			record_atoms(walk, atoms, count);
		}
		walk->uncounted_branches++;
		follow_branch(walk, index, atoms & 1);
		if (walk->state == WALK_AT)
			done = follow_links(walk, atoms >> 1, count - 1);
		atoms >>= done + 1;
		count -= done + 1;
	}
	if (count == 0)
		return;

	walk->source->lost_branches += count;
	if (walk->state == WALK_LOST)
		walk->uncounted_branches += count;
	lose_calls(walk);
}

void walk_atoms(struct flow_walk *walk, uint32_t index, uint32_t atoms, unsigned count)
{
	unsigned done = 0;

	atoms &= (1U << count) - 1;
	record_atoms(walk, atoms, count);
	if (G_LIKELY(walk->state == WALK_AT))
		done = follow_links(walk, atoms, count);
	if (done < count)
		take_atoms_slowly(walk, index, atoms >> done, count - done);
}

static uint64_t last_step(const struct flow_walk *walk)
{
	return walk->came_from ? block_last_address(walk->came_from) : walk->block->start;
}

/* If the tracer states a target that is on top of its stack, it may or may not have popped it. */
static void note_stated_target(struct flow_walk *walk, uint64_t address)
{
	if (!walk->block->last.call && return_stack_has_on_top(&walk->returns, address))
		lose_calls(walk);
}

void walk_address(struct flow_walk *walk, uint32_t index, uint64_t address)
{
	if (walk->state == WALK_WAITING)
		note_stated_target(walk, address);
	else if (walk->state == WALK_AT && address != walk->block->start + walk->bias)
		contradict(walk, index, CONFLICT_OTHER_ADDRESS, last_step(walk), address);

	close_stretch(walk, STRETCH_ENDS_AT_ADDRESS, address);
	go_to(walk, address);
	walk->came_from = NULL;
	if (walk->block)
		open_stretch(walk);
}

static void run_to_exception(struct flow_walk *walk, uint32_t index, uint64_t return_address)
{
	while (walk->state == WALK_AT) {
		const struct block *block = walk->block;
		const uint64_t link_address = return_address - walk->bias;
		/* An instruction that takes an atom has not run, or the atom would have come. */
		const uint64_t furthest = block->end == BLOCK_ENDS_IN_ATOM
						  ? block_last_address(block)
						  : block_limit(block);

		if (link_address >= block->start && link_address <= furthest) {
			run(walk, block->start, link_address);
			return;
		}
		if (block->end == BLOCK_GOES_ON && link_address > furthest) {
			run(walk, block->start, furthest);
			go_to(walk, furthest + walk->bias);
		} else if (block->end == BLOCK_ENDS_WITH_CODE && link_address > furthest) {
			run(walk, block->start, furthest);
			get_lost(walk);
		} else {
			contradict(walk, index, CONFLICT_STRAY_EXCEPTION,
				   link_address > furthest ? furthest : last_step(walk),
				   return_address);
		}
	}
}

void walk_exception(struct flow_walk *walk, uint32_t index, uint64_t return_address, bool is_target)
{
	if (is_target && walk->state == WALK_WAITING)
		note_stated_target(walk, return_address);
	else if (walk->state == WALK_WAITING)
		return_unannounced(walk, index);
	if (!is_target)
		run_to_exception(walk, index, return_address);

	close_stretch(walk, is_target ? STRETCH_ENDS_AT_ADDRESS : STRETCH_ENDS_IN_EXCEPTION,
		      return_address);
	walk->state = WALK_NOWHERE;
}

void walk_forget_calls(struct flow_walk *walk)
{
	walk->returns.count = 0;
	walk->returns_complete = walk->state != WALK_WAITING;
}

void walk_gap(struct flow_walk *walk)
{
	close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	count_branches(walk);
	walk->state = WALK_NOWHERE;
	walk->range_size = 0;
	walk_forget_calls(walk);
}

void walk_change_process(struct flow_walk *walk)
{
	if (walk->kernel && !walk->source->guest)
		return;

	walk->range_size = 0;
	if (walk->state == WALK_AT)
		get_lost(walk);
}
