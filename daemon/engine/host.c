/* The engine's side of checks/common/host.h. */
#include "common/host.h"

#include "engine/examination.h"
#include "engine/run.h"
#include "process/runtime.h"

enum fault_code fault_code_of(const struct pv_stack_fault *fault)
{
	return ((const struct stack_fault *)fault)->code;
}

const struct pv_runtime *process_runtime(const struct pv_run *run, const struct pv_mapping *mapping)
{
	return runtime_of_process(&run->examination->processes, mapping);
}

bool compressed_tail_lost(const struct pv_run *run)
{
	return run->examination->perfdata->compressed_tail_lost;
}
