/* The engine's side of checks/common/host.h. */
#include "common/host.h"

#include "engine/run.h"

const struct libunwind_losses *libunwind_losses(const struct pv_run *run)
{
	return &((const struct stack_totals *)pv_call_stacks(run))->libunwind;
}
