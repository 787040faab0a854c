#include "unwind/stack_dump.h"

#include "unwind/perf_unwinder.h"

#define NOT_TRACKED UINT8_MAX
/* A frame takes at least one word of the largest dump, so only a loop gets further. */
#define MOST_FRAMES (PV_LARGEST_STACK_DUMP_BYTES / 8)

struct dump_unwinder {
	enum isa isa;
	struct user_registers registers;
	const uint8_t *bytes;
	uint64_t start; /* the stack pointer of the sample */
	uint64_t size;
	uint64_t cfa;
	uint64_t missed_address; /* of the latest word that lay beyond the dump; or 0 */
	uint64_t popped; /* a bit for each register that was sought below the dump */
	bool guessed; /* a frame had no rule, so a caller may be missing */
};

void user_registers_read(const struct sample *sample, enum isa isa, struct user_registers *ret)
{
	/* From perf's numbers. Those of AArch64 are the same as DWARF's. */
	static const uint8_t x86_numbers[] = {
		0, 3, 2,  1,  4,  5,  X86_RBP, X86_RSP, X86_RIP, [9 ... 15] = NOT_TRACKED,
		8, 9, 10, 11, 12, 13, 14,      15,
	};
	const size_t tracked = isa == ISA_A64 ? UNWIND_REGISTERS : G_N_ELEMENTS(x86_numbers);
	const uint8_t *word = sample->layout.user_registers;

	ret->known = 0;
	if (!word || !(load_u64(word, false) & PERF_SAMPLE_REGS_ABI_64))
		return;

	for (uint64_t mask = sample->event->user_register_mask & ((UINT64_C(1) << tracked) - 1);
	     mask; mask &= mask - 1) {
		const unsigned bit = (unsigned)__builtin_ctzll(mask);
		const unsigned number = isa == ISA_A64 ? bit : x86_numbers[bit];

		word += 8;
		if (number != NOT_TRACKED) {
			ret->values[number] = load_u64(word, false);
			ret->known |= UINT64_C(1) << number;
		}
	}
}

static inline bool evaluate(struct dump_unwinder *unwinder, struct unwind_value value,
			    uint64_t *ret)
{
	uint64_t result;

	if (value.base == BASE_CFA)
		result = unwinder->cfa;
	else if (value.base < UNWIND_REGISTERS && (unwinder->registers.known >> value.base & 1))
		result = unwinder->registers.values[value.base];
	else
		return false;

	result += (uint64_t)(int64_t)value.offset;
	if (value.loaded) {
		const uint64_t offset = result - unwinder->start;

		if (offset >= unwinder->size || unwinder->size - offset < 8) {
			unwinder->missed_address = result >= unwinder->start ? result : 0;
			return false;
		}
		result =
			load_u64(unwinder->bytes + offset, false) + (uint64_t)(int64_t)value.addend;
	}
	*ret = result;
	return true;
}

/*
 * In an epilogue, GCC's tables still list registers that have been popped. The value is back in
 * the register, but perf's unwinders look for it below the stack pointer, and lose it.
 */
static bool is_popped(const struct dump_unwinder *unwinder, struct unwind_value value)
{
	return value.base == BASE_CFA &&
	       unwinder->cfa + (uint64_t)(int64_t)value.offset < unwinder->start;
}

/* Turns the registers into the caller's. */
static bool step(struct dump_unwinder *unwinder, const struct unwind_rule *rule)
{
	struct user_registers *registers = &unwinder->registers;
	const unsigned sp = stack_pointer_of(unwinder->isa);
	uint64_t values[UNWIND_REGISTERS];
	uint64_t known = registers->known;
	uint64_t return_address;

	if (rule->cfa.base == BASE_CFA || !evaluate(unwinder, rule->cfa, &unwinder->cfa) ||
	    (unwinder->cfa < registers->values[sp] && !rule->signal_frame) ||
	    !evaluate(unwinder, rule->return_address, &return_address))
		return false;

	for (size_t i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		const uint64_t bit = UINT64_C(1) << saved->number;

		values[i] = known & bit ? registers->values[saved->number] : 0;
		unwinder->popped = is_popped(unwinder, saved->value) ? unwinder->popped | bit
								     : unwinder->popped & ~bit;
		if (!(unwinder->popped & bit))
			known = evaluate(unwinder, saved->value, &values[i]) ? known | bit
									     : known & ~bit;
	}
	for (size_t i = 0; i < rule->saved_count; i++)
		registers->values[rule->saved[i].number] = values[i];
	registers->known = known;
	registers->values[sp] = unwinder->cfa;
	registers->values[program_counter_of(unwinder->isa)] = return_address;
	return true;
}

static struct stack_diagnosis ran_off_dump(struct stack_walk *walk,
					   const struct dump_unwinder *unwinder,
					   const struct stack_frame *frame)
{
	const bool full = walk->sample->user_stack_used == walk->sample->user_stack_size;
	struct stack_diagnosis diagnosis = stack_walk_diagnose(
		walk, PV_STACK_CUT, full ? PV_CAUSE_DUMP_TOO_SMALL : PV_CAUSE_DUMP_ENDED_EARLY,
		frame);
	/* With stack dumps perf records the mappings of data too, and so where the stack ends. */
	const struct pv_mapping *stack =
		space_find(walk->viewpoint->user, unwinder->missed_address, walk->viewpoint->time)
			->mapping;

	diagnosis.least_dump_bytes = unwinder->missed_address + 8 - unwinder->start;
	diagnosis.most_dump_bytes = stack ? stack->end - unwinder->start : 0;
	return diagnosis;
}

/* For a frame whose caller could not be found. It is `guessed` if the frame has no rule. */
static struct stack_diagnosis judge_end(struct stack_walk *walk,
					const struct dump_unwinder *unwinder,
					const struct stack_frame *frame, bool guessed)
{
	const bool beyond_dump = unwinder->missed_address != 0;

	if (stack_walk_thread_start(walk, frame) == THREAD_START_YES)
		return (struct stack_diagnosis){ .state = PV_STACK_WHOLE };
	if (guessed)
		return stack_walk_diagnose(walk, PV_STACK_CUT, PV_CAUSE_NO_UNWIND_TABLE, frame);
	if (beyond_dump)
		return ran_off_dump(walk, unwinder, frame);
	return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, PV_CAUSE_UNPROVEN_ROOT, frame);
}

static struct stack_diagnosis rooted(const struct dump_unwinder *unwinder)
{
	return (struct stack_diagnosis){ .state = unwinder->guessed ? PV_STACK_ROOTED
								    : PV_STACK_WHOLE };
}

/* Why no step can be taken from the frame; or PV_CAUSE_NONE. */
static enum pv_stack_cause why_cut_at(const struct stack_frame *frame)
{
	/* perf tries the frame pointer in a file that has no table, but not in anonymous memory. */
	if (frame->mapping->image->kind == PV_IMAGE_ANONYMOUS)
		return PV_CAUSE_NO_UNWIND_TABLE;
	if (frame->site->switches_stack && !frame->exact)
		return PV_CAUSE_STACK_SWITCH;
	return PV_CAUSE_NONE;
}

/* The code that starts a thread is no loss, so neither is a step to it that perf cannot take. */
static void add_misreading(struct stack_walk *walk, enum pv_stack_cause obstacle,
			   const struct stack_frame *frame, const struct stack_frame *caller,
			   uint64_t return_address)
{
	if (caller->address != return_address && walk->perf_unwinder != PERF_UNWINDER_OTHER)
		obstacle = obstacle ?: PV_CAUSE_SIGNED_RETURN_ADDRESS;
	if (obstacle && caller->site->outermost != OUTERMOST_STARTUP &&
	    !stack_frame_is_in_missing_c_library(caller))
		stack_walk_add_misreading(walk, obstacle, frame);
}

static struct stack_diagnosis unwind(struct stack_walk *walk, struct dump_unwinder *unwinder,
				     const struct stack_frame *leaf)
{
	const struct unwind_rule frame_record = unwind_rule_for_frame_record(unwinder->isa);
	const uint64_t *pc = &unwinder->registers.values[program_counter_of(unwinder->isa)];
	struct stack_frame frame = *leaf;

	for (size_t depth = 0; depth < MOST_FRAMES && !stack_walk_ends_at(walk, &frame); depth++) {
		const struct unwind_rule *rule = frame.site->rule;
		const bool exact = rule && (rule->signal_frame || frame.site->interrupts);
		enum pv_stack_cause cause;
		struct stack_frame caller;

		stack_trail_add(walk->trail, &frame, false);
		if (!rule && (cause = stack_walk_why_unknown(walk, &frame)))
			return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, cause, &frame);
		if ((cause = why_cut_at(&frame)))
			return stack_walk_diagnose(walk, PV_STACK_CUT, cause, &frame);
		if (rule && rule->cfa.base < UNWIND_REGISTERS &&
		    (unwinder->popped >> rule->cfa.base & 1))
			stack_walk_add_misreading(walk, PV_CAUSE_STALE_EPILOGUE_RULE, leaf);
		unwinder->guessed |= !rule && !stack_frame_is_in_vdso(&frame);
		if (!step(unwinder, rule ?: &frame_record))
			return judge_end(walk, unwinder, &frame, !rule);

		cause = perf_unwinder_obstacle(walk, &frame);
		caller = stack_walk_frame(walk, *pc, exact);
		if (!stack_frame_is_plausible(&caller) && !(rule && caller.site->outermost)) {
			if (rule && stack_walk_ends_coroutine(walk, caller.address))
				return rooted(unwinder);
			unwinder->missed_address = 0;
			return judge_end(walk, unwinder, &frame, !rule);
		}
		add_misreading(walk, cause, &frame, &caller, *pc);
		/* A wrong table could give a wrong address, so only agreement is evidence. */
		if (rule && caller.site->fit == SITE_FITS)
			stack_walk_test_binary(walk, &caller);
		frame = caller;
	}
	return frame.site->outermost ? rooted(unwinder)
				     : stack_walk_diagnose(walk, PV_STACK_UNKNOWN,
							   PV_CAUSE_UNPROVEN_ROOT, &frame);
}

struct stack_diagnosis stack_dump_judge(struct stack_walk *walk, const struct sample *sample,
					enum isa isa)
{
	struct dump_unwinder unwinder = { .isa = isa,
					  .bytes = sample->layout.user_stack,
					  .size = sample->view.user_stack_used };
	struct stack_frame leaf;
	uint64_t pc;

	user_registers_read(sample, isa, &unwinder.registers);
	pc = user_register(&unwinder.registers, program_counter_of(isa));
	unwinder.start = user_register(&unwinder.registers, stack_pointer_of(isa));
	leaf = stack_walk_frame(walk, pc ?: sample->view.ip, true);
	if (pc && unwinder.start)
		return unwind(walk, &unwinder, &leaf);
	stack_trail_add(walk->trail, &leaf, false);
	return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, PV_CAUSE_OTHER_MACHINE, &leaf);
}
