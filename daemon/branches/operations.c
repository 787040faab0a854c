#include "branches/operations.h"

#include "branches/comparison.h"

#define A64_INSTRUCTION_BYTES 4

struct sampled_operation {
	struct sites *sites;
	const struct pv_sample *sample;
	const struct code_window *window;
	uint64_t time;
	bool mismatched;
};

static struct time_span span_of(const struct sampled_operation *sampled)
{
	return (struct time_span){ sampled->time == TIME_FINAL ? 0 : sampled->time, sampled->time };
}

static void add_mismatch(struct sampled_operation *sampled, enum mismatch_kind kind,
			 uint64_t address, const struct instruction *instruction)
{
	const struct mismatch mismatch = { .kind = kind,
					   .address = address,
					   .instruction = *instruction,
					   .sample = sampled->sample,
					   .window = sampled->window,
					   .time = sampled->time };

	sites_add_mismatch(sampled->sites, &mismatch);
	sampled->mismatched = true;
}

static bool is_same_kind(const struct pv_operation *operation, const struct instruction *branch)
{
	return operation->conditional == branch->conditional &&
	       operation->indirect == (branch->kind == INSTRUCTION_INDIRECT) &&
	       (!operation->says_if_call || operation->call == branch->call);
}

static void judge_branch(struct sampled_operation *sampled, const struct instruction *instruction)
{
	const struct pv_operation *operation = sampled->sample->operation;
	const uint64_t pc = sampled->sample->ip;

	/* A core may count a system call or a barrier as a branch, as it refetches after them. */
	if (instruction->kind == INSTRUCTION_TRAP || instruction->kind == INSTRUCTION_BARRIER)
		return;

	if (!instruction_is_branch(instruction))
		add_mismatch(sampled, MISMATCH_NO_BRANCH, pc, instruction);
	else if (!is_same_kind(operation, instruction))
		add_mismatch(sampled, MISMATCH_OTHER_BRANCH, pc, instruction);
	else if (operation->indirect || instruction->target_unknown ||
		 operation->target == pc + (uint64_t)instruction->displacement)
		sites_confirm_branch(sampled->sites, sampled->window, pc, instruction);
	else if (operation->target) /* without one, it says nothing of the file's target */
		add_mismatch(sampled, MISMATCH_OTHER_TARGET, pc, instruction);
}

static bool may_access_memory(const struct sampled_operation *sampled)
{
	uint8_t bytes[A64_INSTRUCTION_BYTES];

	return code_read(sampled->window, sampled->sample->ip, span_of(sampled), sizeof(bytes),
			 bytes) < sizeof(bytes) ||
	       a64_may_access_memory(load_u32(bytes, false));
}

static void judge_other(struct sampled_operation *sampled, const struct instruction *instruction)
{
	const bool memory = sampled->sample->operation->kind == PV_OPERATION_MEMORY;
	const uint64_t pc = sampled->sample->ip;

	/* With a guarded control stack, calls store and returns load. */
	if (memory && (instruction->call || instruction->returns))
		return;

	if (instruction_is_branch(instruction))
		add_mismatch(sampled, MISMATCH_OTHER_CLASS, pc, instruction);
	else if (memory && !may_access_memory(sampled))
		add_mismatch(sampled, MISMATCH_NO_MEMORY, pc, instruction);
	else
		sites_confirm_instruction(sampled->sites, sampled->window, pc);
}

/* No branch was taken between the previous target and the operation. */
static void judge_range(struct sampled_operation *sampled)
{
	const uint64_t start = sampled->sample->operation->previous_target;
	const uint64_t pc = sampled->sample->ip;
	struct range_scan scan;

	/* A target that is far back is more likely left over from before an exception. */
	if (!code_window_holds(sampled->window, start) || start % A64_INSTRUCTION_BYTES ||
	    pc - start > LONGEST_COMPARED_RANGE_BYTES)
		return;

	scan = comparison_scan_range(sampled->window, span_of(sampled), start, pc);
	if (scan.conclusive && scan.jump.size)
		add_mismatch(sampled, MISMATCH_PASSED, scan.jump_address, &scan.jump);
}

static bool find_code(const struct processes *processes, const struct pv_sample *sample,
		      struct code_window *window)
{
	return ((window->mapping == sample->mapping && code_window_holds(window, sample->ip)) ||
		code_window_find(processes, sample->mapping, sample->ip, window)) &&
	       window->image->file->isa == ISA_A64;
}

void operation_comparer_init(struct operation_comparer *comparer, struct sites *sites)
{
	*comparer = (struct operation_comparer){ .sites = sites };
	verified_blocks_init(&comparer->verified);
}

void operation_comparer_done(struct operation_comparer *comparer)
{
	verified_blocks_done(&comparer->verified);
}

/* Of all that the comparison goes by. */
static uint64_t fingerprint_of(const struct pv_sample *sample)
{
	const struct pv_operation *operation = sample->operation;
	const uint64_t kind = operation->kind << 4 |
			      (unsigned)(operation->conditional << 3 | operation->indirect << 2 |
					 operation->says_if_call << 1 | operation->call);
	const uint64_t target = operation->target * !operation->indirect;

	return block_fingerprint(block_fingerprint(sample->ip, (uintptr_t)sample->mapping),
				 block_fingerprint(target, operation->previous_target) + kind);
}

static G_GNUC_NO_INLINE bool compare_anew(struct operation_comparer *comparer,
					  const struct pv_sample *sample, uint64_t time)
{
	const struct pv_operation *operation = sample->operation;
	struct sampled_operation sampled = { comparer->sites, sample, &comparer->window, time,
					     false };
	struct instruction instruction;

	if (sample->ip % A64_INSTRUCTION_BYTES ||
	    !find_code(comparer->sites->processes, sample, &comparer->window) ||
	    code_decode(&comparer->window, ISA_A64, sample->ip, span_of(&sampled), &instruction) ==
		    CODE_UNKNOWN)
		return false;

	if (operation->kind == PV_OPERATION_BRANCH)
		judge_branch(&sampled, &instruction);
	else
		judge_other(&sampled, &instruction);
	if (operation->previous_target)
		judge_range(&sampled);
	if (!sampled.mismatched && code_window_is_fixed(&comparer->window))
		verified_blocks_add(&comparer->verified, fingerprint_of(sample));
	return true;
}

bool operation_compare(struct operation_comparer *comparer, const struct pv_sample *sample,
		       uint64_t time)
{
	const struct pv_operation *operation = sample->operation;

	return operation->kind != PV_OPERATION_UNKNOWN && !operation->raised_exception &&
	       !operation->thread_uncertain &&
	       (verified_blocks_hold(&comparer->verified, fingerprint_of(sample)) ||
		compare_anew(comparer, sample, time));
}
