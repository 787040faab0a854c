#include "branches/comparison.h"

/* A longer range that passes a jump is far more likely a hole in the stack than a wrong image. */
#define LONGEST_COMPARED_RANGE_BYTES 4096
/* How long before its sample a hardware stack's oldest branch is taken to have run. */
#define STACK_AGE_NSEC UINT64_C(10000000)
#define A64_VECTOR_BYTES 0x80
#define NEAR_BYTES UINT64_C(4096)

enum agreement {
	AGREES_ALWAYS,
	UNDECIDED, /* or contradicted; either way the next leg like it needs a look of its own */
};

void comparison_init(struct comparison *comparison, const struct processes *processes)
{
	const struct perfdata *perfdata = processes->perfdata;

	*comparison = (struct comparison){
		.processes = processes,
		.fuses_branches =
			(perfdata->cpu_id && strstr(perfdata->cpu_id, "AMD")) ||
			(perfdata->cpu_description && strstr(perfdata->cpu_description, "AMD")),
	};
	sites_init(&comparison->sites, processes);
}

void comparison_done(struct comparison *comparison)
{
	sites_done(&comparison->sites);
}

static const struct pv_branch *branch_of(const struct leg *leg)
{
	return &leg->sample->branches[leg->position];
}

static enum certainty decode(const struct leg *leg, uint64_t address, struct instruction *ret)
{
	const struct code_window *window = &leg->source->window;
	const struct period period = {
		leg->time == TIME_FINAL ? 0 : leg->time - MIN(leg->time, STACK_AGE_NSEC), leg->time
	};

	return code_decode(window, window->image->file->isa, address, period, ret);
}

static bool is_marked_as_exception(uint64_t flags)
{
	const unsigned type = pv_branch_type(flags);

	return pv_branch_flags_valid(flags) &&
	       ((flags & PV_BRANCH_ABORT) || type == PERF_BR_SYSCALL || type == PERF_BR_IRQ ||
		type == PERF_BR_SERROR || type == PERF_BR_NO_TX || type == PERF_BR_EXTEND_ABI);
}

/* An exception leaves from any instruction, and few producers mark it. All enter the kernel. */
static bool may_be_exception(const struct leg *leg)
{
	const struct pv_branch *branch = branch_of(leg);

	if (is_marked_as_exception(branch->flags) || leg->source->kernel != leg->target->kernel)
		return true;
	if (!leg->target->kernel)
		return false;
	if (leg->source->window.image->file->isa == ISA_A64)
		return branch->to % A64_VECTOR_BYTES == 0;
	return branch->to - branch->from + NEAR_BYTES > 2 * NEAR_BYTES;
}

static bool goes_to(const struct instruction *instruction, uint64_t address, uint64_t target)
{
	return instruction->kind == INSTRUCTION_INDIRECT ||
	       (instruction->kind == INSTRUCTION_DIRECT &&
		(instruction->target_unknown ||
		 address + (uint64_t)instruction->displacement == target));
}

/* AMD's branch sampling names the compare that the branch was fused with. */
static bool is_fused(const struct comparison *comparison, const struct leg *leg,
		     const struct instruction *first)
{
	const struct pv_branch *branch = branch_of(leg);
	struct instruction second;

	return comparison->fuses_branches &&
	       decode(leg, branch->from + first->size, &second) != CODE_UNKNOWN &&
	       goes_to(&second, branch->from + first->size, branch->to);
}

/*
 * Where perf lacked the code at a target, it made the next place that it could decode the target.
 */
static bool decoder_may_have_skipped(const struct leg *leg, const struct instruction *instruction)
{
	return leg->sample->event->decoded && instruction->kind == INSTRUCTION_DIRECT &&
	       !code_window_holds(&leg->source->window,
				  branch_of(leg)->from + (uint64_t)instruction->displacement);
}

static void accuse(struct comparison *comparison, const struct leg *leg, enum charge charge,
		   uint64_t address, const struct instruction *instruction)
{
	const struct accusation accusation = { charge,	    address,	   *instruction,
					       leg->sample, leg->position, &leg->source->window,
					       leg->time };

	sites_accuse(&comparison->sites, &accusation);
}

static enum agreement judge_source(struct comparison *comparison, const struct leg *leg)
{
	const struct pv_branch *branch = branch_of(leg);
	struct instruction instruction;
	const enum certainty certainty = decode(leg, branch->from, &instruction);
	const bool near = area_holds(leg->source, branch->to);

	if (certainty == CODE_UNKNOWN)
		return UNDECIDED;

	if (goes_to(&instruction, branch->from, branch->to)) {
		sites_confirm_branch(&comparison->sites, &leg->source->window, branch->from,
				     &instruction);
		return certainty == CODE_FIXED && (near || instruction.kind == INSTRUCTION_INDIRECT)
			       ? AGREES_ALWAYS
			       : UNDECIDED;
	}
	/*
	 * perf makes up a branch to the next instruction for an exception that it did not see into.
	 */
	if (instruction.kind == INSTRUCTION_TRAP || branch->to == branch->from + instruction.size ||
	    branch->to == branch->from || is_fused(comparison, leg, &instruction))
		return certainty == CODE_FIXED && near ? AGREES_ALWAYS : UNDECIDED;

	if (leg->target->mapping && !may_be_exception(leg) &&
	    !decoder_may_have_skipped(leg, &instruction))
		accuse(comparison, leg,
		       instruction.kind == INSTRUCTION_DIRECT ? CHARGE_OTHER_TARGET
							      : CHARGE_NO_BRANCH,
		       branch->from, &instruction);
	return UNDECIDED;
}

static enum agreement judge_range(struct comparison *comparison, const struct leg *leg,
				  uint64_t start)
{
	const uint64_t end = branch_of(leg)->from;
	enum agreement agreement = AGREES_ALWAYS;
	struct instruction passed = { 0 };
	uint64_t passed_address = 0;
	uint64_t address = start;

	while (address < end) {
		struct instruction instruction;
		const enum certainty certainty = decode(leg, address, &instruction);

		if (certainty != CODE_FIXED)
			agreement = UNDECIDED;
		/* A system call may come back elsewhere, and two jumps point at neither. */
		if (certainty == CODE_UNKNOWN || instruction.kind == INSTRUCTION_TRAP ||
		    (passed.size && instruction_always_leaves(&instruction)))
			return agreement;
		if (instruction_always_leaves(&instruction)) {
			passed = instruction;
			passed_address = address;
		}
		address += instruction.size;
	}
	if (address != end)
		return agreement;

	if (passed.size) {
		accuse(comparison, leg, CHARGE_PASSED, passed_address, &passed);
		return UNDECIDED;
	}
	sites_confirm_range(&comparison->sites, &leg->source->window, start, end);
	return agreement;
}

bool comparison_judge(struct comparison *comparison, const struct leg *leg)
{
	const struct pv_join *join = &leg->sample->joins[leg->position];
	const bool source_agrees = judge_source(comparison, leg) == AGREES_ALWAYS;

	if (join->kind != PV_JOIN_STRAIGHT ||
	    branch_of(leg)->from - join->start > LONGEST_COMPARED_RANGE_BYTES)
		return source_agrees;
	return judge_range(comparison, leg, join->start) == AGREES_ALWAYS && source_agrees;
}
