#include "branches/comparison.h"

/* How long before its sample a hardware stack's oldest branch is taken to have run. */
#define STACK_AGE_NSEC UINT64_C(10000000)
#define A64_VECTOR_BYTES 0x80
#define NEAR_BYTES UINT64_C(4096)

void comparison_init(struct comparison *comparison, struct sites *sites)
{
	const struct perfdata *perfdata = sites->processes->perfdata;

	*comparison = (struct comparison){
		.sites = sites,
		.fuses_branches =
			(perfdata->cpu_id && strstr(perfdata->cpu_id, "AMD")) ||
			(perfdata->cpu_description && strstr(perfdata->cpu_description, "AMD")),
	};
}

static const struct pv_branch *branch_of(const struct executed_block *block)
{
	return &block->sample->branches[block->position];
}

static struct time_span span_of(const struct executed_block *block)
{
	return (struct time_span){ block->time == TIME_FINAL
					   ? 0
					   : block->time - MIN(block->time, STACK_AGE_NSEC),
				   block->time };
}

static enum certainty decode(const struct executed_block *block, uint64_t address,
			     struct instruction *ret)
{
	const struct code_window *window = &block->source->window;

	return code_decode(window, window->image->file->isa, address, span_of(block), ret);
}

static bool is_marked_as_exception(uint64_t flags)
{
	const unsigned type = pv_branch_type(flags);

	return pv_branch_flags_valid(flags) &&
	       ((flags & PV_BRANCH_ABORT) || type == PERF_BR_SYSCALL || type == PERF_BR_IRQ ||
		type == PERF_BR_SERROR || type == PERF_BR_NO_TX || type == PERF_BR_EXTEND_ABI);
}

/* An exception leaves from any instruction, and few producers mark it. All enter the kernel. */
static bool may_be_exception(const struct executed_block *block)
{
	const struct pv_branch *branch = branch_of(block);

	if (is_marked_as_exception(branch->flags) || block->source->kernel != block->target->kernel)
		return true;
	if (!block->target->kernel)
		return false;
	if (block->source->window.image->file->isa == ISA_A64)
		return branch->to % A64_VECTOR_BYTES == 0;
	return branch->to - branch->from + NEAR_BYTES > 2 * NEAR_BYTES;
}

/* AMD's branch sampling names the compare that the branch was fused with. */
static bool is_fused(const struct comparison *comparison, const struct executed_block *block,
		     const struct instruction *first)
{
	const struct pv_branch *branch = branch_of(block);
	struct instruction second;

	return comparison->fuses_branches &&
	       decode(block, branch->from + first->size, &second) != CODE_UNKNOWN &&
	       instruction_may_go_to(&second, branch->from + first->size, branch->to);
}

/* Where perf lacked the code at a target, it put the next place that it could decode instead. */
static bool decoder_may_have_skipped(const struct executed_block *block,
				     const struct instruction *instruction)
{
	return block->sample->event->decoded && instruction->kind == INSTRUCTION_DIRECT &&
	       !code_window_holds(&block->source->window,
				  branch_of(block)->from + (uint64_t)instruction->displacement);
}

static void note_mismatch(struct comparison *comparison, const struct executed_block *block,
			  enum mismatch_kind kind, uint64_t address,
			  const struct instruction *instruction)
{
	const struct mismatch mismatch = { kind,	  address,	   *instruction,
					   block->sample, block->position, &block->source->window,
					   block->time };

	if (comparison->mismatches)
		g_array_append_vals(comparison->mismatches,
				    &(struct kept_mismatch){ mismatch, *mismatch.window }, 1);
	else
		sites_add_mismatch(comparison->sites, &mismatch);
}

/* This and judge_range() return whether every block like this one will agree too. */
static bool judge_source(struct comparison *comparison, const struct executed_block *block)
{
	const struct pv_branch *branch = branch_of(block);
	struct instruction instruction;
	const enum certainty certainty = decode(block, branch->from, &instruction);
	const bool near = address_range_holds(block->source, branch->to);

	if (certainty == CODE_UNKNOWN)
		return false;

	if (instruction_may_go_to(&instruction, branch->from, branch->to)) {
		sites_confirm_branch(comparison->sites, &block->source->window, branch->from,
				     &instruction);
		return certainty == CODE_FIXED &&
		       (near || instruction.kind == INSTRUCTION_INDIRECT);
	}
	/* For an exception that it did not see into, perf makes up a branch to what follows. */
	if (instruction.kind == INSTRUCTION_TRAP || branch->to == branch->from + instruction.size ||
	    branch->to == branch->from || is_fused(comparison, block, &instruction))
		return certainty == CODE_FIXED && near;

	if (block->target->mapping && !may_be_exception(block) &&
	    !decoder_may_have_skipped(block, &instruction))
		note_mismatch(comparison, block,
			      instruction.kind == INSTRUCTION_DIRECT ? MISMATCH_OTHER_TARGET
								     : MISMATCH_NO_BRANCH,
			      branch->from, &instruction);
	return false;
}

struct range_scan comparison_scan_range(const struct code_window *window, struct time_span span,
					uint64_t start, uint64_t end)
{
	struct range_scan scan = { .fixed = true };

	while (start < end) {
		struct instruction instruction;
		const enum certainty certainty =
			code_decode(window, window->image->file->isa, start, span, &instruction);

		scan.fixed &= certainty == CODE_FIXED;
		/* A system call may come back elsewhere, and two jumps point at neither. */
		if (certainty == CODE_UNKNOWN || instruction.kind == INSTRUCTION_TRAP ||
		    (scan.jump.size && instruction_always_leaves(&instruction)))
			return scan;
		if (instruction_always_leaves(&instruction)) {
			scan.jump = instruction;
			scan.jump_address = start;
		}
		start += instruction.size;
	}
	scan.conclusive = start == end;
	return scan;
}

static bool judge_range(struct comparison *comparison, const struct executed_block *block,
			uint64_t start)
{
	const struct code_window *window = &block->source->window;
	const uint64_t end = branch_of(block)->from;
	const struct range_scan scan = comparison_scan_range(window, span_of(block), start, end);

	if (scan.conclusive && scan.jump.size) {
		note_mismatch(comparison, block, MISMATCH_PASSED, scan.jump_address, &scan.jump);
		return false;
	}
	if (scan.conclusive)
		sites_confirm_range(comparison->sites, window, start, end);
	return scan.fixed;
}

bool comparison_judge(struct comparison *comparison, const struct executed_block *block)
{
	const struct pv_join *join = &block->sample->joins[block->position];
	const bool source_agrees = judge_source(comparison, block);

	if (join->kind != PV_JOIN_STRAIGHT ||
	    branch_of(block)->from - join->start > LONGEST_COMPARED_RANGE_BYTES)
		return source_agrees;
	return judge_range(comparison, block, join->start) && source_agrees;
}
