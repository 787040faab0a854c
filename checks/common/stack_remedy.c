/* Which remedy fits a fault of call stacks. */
#include <perfvet/naming.h>

#include "common/stacks.h"

#define NO_WAY_ROUND "Stack dumps are no way round this: "

static enum code_flaw flaw_of_cut_chain(const struct pv_stack_fault *fault,
					const struct pv_runtime *runtime)
{
	if (fault->image->kind == PV_IMAGE_ANONYMOUS && !runtime->makes_code)
		return FLAW_JIT_FRAME_POINTERS;
	if (fault_code_of(fault) == FAULT_CODE_NO_TABLE && fault->built_with_frame_pointers)
		return FLAW_ENTRY_STUB;
	if (runtime->kind == PV_RUNTIME_GO)
		return fault_code_of(fault) == FAULT_CODE_OTHER && !stops_elsewhere(fault)
			       ? FLAW_GO_ASSEMBLY
			       : FLAW_CGO_FRAME_POINTERS;
	if (fault->built_with_frame_pointers)
		return FLAW_SOME_FRAME_POINTERS;
	if (!fault->in_c_library)
		return FLAW_NO_FRAME_POINTERS;
	return fault->cause == PV_CAUSE_FRAME_POINTER_UNSET ? FLAW_C_LIBRARY_AND_CALLER
							    : FLAW_C_LIBRARY_FRAME_POINTERS;
}

static enum code_flaw flaw_of_missing_table(struct pv_run *run, const struct pv_stack_fault *fault,
					    const struct pv_runtime *runtime)
{
	const struct pv_location *where = &fault->tally->examples[0];

	if (runtime->kind == PV_RUNTIME_CPYTHON &&
	    pv_naming_at(run, where->mapping, where->address) == PV_UNNAMED_JITDUMP)
		return FLAW_TABLE_IN_JITDUMP;
	return runtime->makes_code || fault->image->kind == PV_IMAGE_ANONYMOUS
		       ? FLAW_JIT_UNWIND_TABLE
		       : FLAW_NO_UNWIND_TABLE;
}

static enum code_flaw flaw_of_skip(const struct pv_stack_fault *fault,
				   const struct pv_runtime *runtime)
{
	if (fault_code_of(fault) == FAULT_CODE_CGO)
		return FLAW_CGO_FRAME_POINTERS;
	if (fault->in_c_library && runtime->kind != PV_RUNTIME_GO)
		return FLAW_FRAMELESS_C_LIBRARY_LEAF;
	return fault->built_with_frame_pointers || runtime->kind == PV_RUNTIME_GO
		       ? FLAW_FRAMELESS_LEAF
		       : FLAW_FRAMELESS_CALLEE;
}

static enum code_flaw flaw_of(struct pv_run *run, const struct pv_stack_fault *fault,
			      const struct pv_runtime *runtime)
{
	if (fault_code_of(fault) == FAULT_CODE_COMPILER_STUB)
		return FLAW_COMPILER_STUB;

	switch (fault->cause) {
	case PV_CAUSE_CALLER_SKIPPED:
		return flaw_of_skip(fault, runtime);
	case PV_CAUSE_SIGNAL:
		return FLAW_SIGNAL_GAP;
	case PV_CAUSE_SIGNED_LINK_REGISTER:
		return FLAW_SIGNED_LEAF;
	case PV_CAUSE_LEAF_DOUBLED:
		return FLAW_DOUBLED_LEAF;
	case PV_CAUSE_NO_UNWIND_TABLE:
		return flaw_of_missing_table(run, fault, runtime);
	case PV_CAUSE_STALE_EPILOGUE_RULE:
		return FLAW_STALE_EPILOGUE_RULE;
	case PV_CAUSE_STACK_SWITCH:
		return FLAW_STACK_SWITCH;
	case PV_CAUSE_NO_TABLE_INDEX:
		return FLAW_NO_TABLE_INDEX;
	case PV_CAUSE_LOADED_BEFORE_EXEC:
		return FLAW_LOADED_BEFORE_EXEC;
	case PV_CAUSE_SIGNED_RETURN_ADDRESS:
		return fault->built_with_frame_pointers ? FLAW_SIGNED_WITH_FRAME_POINTERS
							: FLAW_SIGNED_WITHOUT_FRAME_POINTERS;
	default:
		return flaw_of_cut_chain(fault, runtime);
	}
}

/* NULL if they may well work. Where they fail, their remedy is frame pointers, and so a circle. */
static const char *why_dumps_fail(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_runtime *process = process_runtime(run, fault->tally->examples[0].mapping);

	if (process->kind == PV_RUNTIME_GO)
		return NO_WAY_ROUND "they stop where Go calls C.";
	if (!runtime_allows_dumps(process))
		return pv_text(run, NO_WAY_ROUND "they stop in the code that %s makes at run time.",
			       process->name);
	if (fault_code_of(fault) == FAULT_CODE_NO_TABLE)
		return NO_WAY_ROUND "that code has no unwind table.";
	return NULL;
}

static struct remedy remedy_for_perf(struct pv_run *run, const struct pv_stack_fault *fault)
{
	const struct pv_runtime *runtime =
		stops_elsewhere(fault) ? pv_image_runtime(run, fault->image)
				       : pv_mapping_runtime(run, fault->tally->examples[0].mapping);
	struct remedy remedy = remedy_for_code(run, flaw_of(run, fault, runtime), fault->image,
					       runtime, why_dumps_fail(run, fault));
	const struct stack_outlook outlook = stack_outlook(run, fault->tally->examples[0].mapping);

	if (remedy.change.call_graph == CALL_GRAPH_DWARF && outlook.tables_elude_perf)
		remedy.by_hand = LINK_AN_INDEX;
	if (is_cut_by_perf(fault) && remedy.change.again && outlook.program_keeps_frame_pointers)
		return (struct remedy){
			pv_text(run,
				"%s The program has frame pointers, so perf record -g works too.",
				remedy.text),
			.change.call_graph = CALL_GRAPH_FP
		};
	return remedy;
}

struct remedy remedy_for_stacks(struct pv_run *run, const struct pv_stack_fault *fault)
{
	struct remedy remedy = remedy_for_perf(run, fault);

	if (fault->state > PV_STACK_CUT &&
	    (is_cut_by_perf(fault) || fault->cause == PV_CAUSE_SIGNED_LINK_REGISTER ||
	     fault->cause == PV_CAUSE_LEAF_DOUBLED))
		return stacks_first(run, remedy);
	if (fault->cause == PV_CAUSE_CALLER_SKIPPED && !consumer_of(run)->converts)
		remedy.text = pv_text(
			run,
			"%s `%s` puts back the callers that the code proves, and marks the other "
			"gaps.",
			remedy.text, stacks_command(run));
	return remedy;
}
