#include "builder/execution.h"

#define STACK_DEPTH 32
#define CS_ETM_TYPE 9

static uint64_t address_of(const struct execution *execution, uint32_t index)
{
	return program_at(execution->program, index)->address + execution->slide;
}

static uint32_t main_index(const struct program *program)
{
	const uint64_t address = program_address(program, "main");
	uint32_t index = 0;

	while (program_at(program, index)->address != address)
		index++;
	return index;
}

static bool is_taken(struct execution *execution, const struct program_instruction *branch)
{
	switch (branch->op->kind) {
	case OP_CONDITIONAL:
		if (execution->outcomes && *execution->outcomes)
			return *execution->outcomes++ == 'E';
		return dice_percent(&execution->dice, branch->taken_percent);
	case OP_SYSTEM_CALL:
	case OP_BARRIER:
	case OP_WAIT:
		return false;
	default:
		return true;
	}
}

static void change_copy(struct execution *execution)
{
	const uint64_t slide = execution->slide;

	execution->slide = execution->other_slide;
	execution->other_slide = slide;
}

static uint32_t take(struct execution *execution, uint32_t index)
{
	const struct program_instruction *branch = program_at(execution->program, index);
	const enum op_kind kind = branch->op->kind;

	if (kind == OP_RETURN && execution->depth > 0) {
		if (execution->changed_copy[--execution->depth])
			change_copy(execution);
		return execution->returns[execution->depth];
	}
	if (branch->target_count == 0)
		return main_index(execution->program);
	if (kind == OP_CALL || kind == OP_INDIRECT_CALL) {
		g_assert(execution->depth < EXECUTION_MAX_DEPTH);
		execution->changed_copy[execution->depth] =
			kind == OP_INDIRECT_CALL && execution->other_slide;
		if (execution->changed_copy[execution->depth])
			change_copy(execution);
		execution->returns[execution->depth++] = index + 1;
	}
	return branch->targets[dice_below(&execution->dice, branch->target_count)];
}

struct step execution_step(struct execution *execution)
{
	if (!execution->started)
		execution->at = main_index(execution->program);
	execution->started = true;

	struct step step = { .start = address_of(execution, execution->at) };
	uint32_t last = execution->at;

	while (program_at(execution->program, last)->op->kind == OP_PLAIN)
		last++;
	step.instructions = last + 1 - execution->at;

	if (execution->interrupt_percent &&
	    dice_percent(&execution->dice, execution->interrupt_percent)) {
		step.instructions = dice_below(&execution->dice, step.instructions);
		execution->at += step.instructions;
		step.end = address_of(execution, execution->at);
	} else {
		step.op = program_at(execution->program, last)->op;
		step.end = address_of(execution, last) + step.op->size;
		step.taken = is_taken(execution, program_at(execution->program, last));
		execution->at = step.taken ? take(execution, last) : last + 1;
	}
	step.next = address_of(execution, execution->at);
	return step;
}

void execution_fill_stack(struct execution *execution, struct rec_branch *branches, size_t depth)
{
	while (depth > 0) {
		const struct step step = execution_step(execution);

		if (!step.taken)
			continue;

		const bool mispredicted = dice_percent(&execution->dice, 3);

		branches[--depth] = (struct rec_branch){
			.from = step.end - step.op->size,
			.to = step.next,
			.mispredicted = mispredicted,
			.predicted = !mispredicted,
			.cycles = (uint16_t)step.instructions,
		};
	}
}

void rec_samples_of(struct rec *rec, struct execution *execution, size_t count)
{
	struct rec_branch branches[STACK_DEPTH];
	uint64_t frames[EXECUTION_MAX_DEPTH + 3];

	for (size_t i = 0; i < count; i++) {
		size_t frame_count = 0;

		execution_fill_stack(execution, branches, STACK_DEPTH);
		frames[frame_count++] =
			branches[0].to >> 63 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		frames[frame_count++] = branches[0].to;
		for (uint32_t depth = execution->depth; depth > 0; depth--)
			frames[frame_count++] =
				address_of(execution, execution->returns[depth - 1]);
		frames[frame_count++] = address_of(execution, 0); /* stands for the start-up code */
		rec_sample(rec, .ip = branches[0].to, .frames = frames, .frame_count = frame_count,
			   .branches = branches, .branch_count = STACK_DEPTH);
	}
}

static void add_spent_tracer(struct rec *rec)
{
	rec_event(rec, .name = "cs_etm//u", .pmu = "cs_etm", .type = CS_ETM_TYPE, .period = 1,
		  .exclude_kernel = true);
}

void rec_decoded_branch_events(struct rec *rec)
{
	add_spent_tracer(rec);
	rec_event(rec, .name = "branches:u", .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		  .period = 1, .with = PERF_SAMPLE_ADDR, .exclude_kernel = true);
}

void rec_decoded_stack_events(struct rec *rec)
{
	add_spent_tracer(rec);
	rec_event(rec, .name = "instructions:u", .config = PERF_COUNT_HW_INSTRUCTIONS,
		  .period = 1000, .with = PERF_SAMPLE_BRANCH_STACK,
		  .branch_filter = PERF_SAMPLE_BRANCH_HW_INDEX, .exclude_kernel = true);
}

void rec_decoded_branches_of(struct rec *rec, struct execution *execution, size_t steps)
{
	bool tracing = false;

	for (size_t i = 0; i < steps; i++) {
		const struct step step = execution_step(execution);

		if (step.instructions == 0)
			continue;
		if (!tracing)
			rec_sample(rec, .ip = 0, .addr = step.start);
		tracing = step.op && step.op->kind != OP_SYSTEM_CALL && i + 1 < steps;
		if (!tracing || step.taken)
			rec_sample(rec, .ip = step.end - 4, .addr = tracing ? step.next : 0);
	}
}
