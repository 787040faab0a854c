/* The engine's side of checks/common/host.h and of <perfvet/runtime.h>. */
#include "common/host.h"

#include "engine/examination.h"
#include "engine/run.h"
#include "process/runtime.h"
#include "unwind/perf_unwinder.h"

enum fault_code fault_code_of(const struct pv_stack_fault *fault)
{
	return ((const struct stack_fault *)fault)->code;
}

const struct pv_runtime *process_runtime(const struct pv_run *run, const struct pv_mapping *mapping)
{
	return runtime_of_process(&run->examination->processes, mapping);
}

const struct pv_runtime *pv_image_runtime(G_GNUC_UNUSED const struct pv_run *run,
					  const struct pv_image *image)
{
	return runtime_of_image((const struct image *)image);
}

const struct pv_runtime *pv_mapping_runtime(const struct pv_run *run,
					    const struct pv_mapping *mapping)
{
	return runtime_of_mapping(&run->examination->processes, mapping);
}

bool compressed_tail_lost(const struct pv_run *run)
{
	return run->examination->perfdata->compressed_tail_lost;
}

static struct stack_frame frame_in(const struct pv_run *run, const struct pv_mapping *mapping)
{
	struct stack_frame frame = { .exact = true, .mapping = mapping };

	if (mapping && mapping->image->kind == PV_IMAGE_FILE)
		frame_sites_find_binary(&run->examination->stacks.sites, &frame);
	return frame;
}

bool chain_would_start_well(const struct pv_run *run, const struct pv_sample *sample)
{
	struct frame_sites *sites = &run->examination->stacks.sites;
	struct stack_frame leaf = frame_in(run, sample->mapping);

	if (!leaf.binary)
		return false;

	leaf.address = sample->ip;
	frame_sites_locate(sites, &leaf);
	if (!leaf.site->described)
		frame_sites_describe(sites, &leaf);
	/* On AArch64, perf finds a leaf's caller in the link register. */
	return leaf.site->frame_pointer == FRAME_POINTER_SET ||
	       (leaf.site->frame_pointer == FRAME_POINTER_UNTOUCHED &&
		leaf.binary->file->isa == ISA_A64);
}

struct stack_outlook stack_outlook(const struct pv_run *run, const struct pv_mapping *mapping)
{
	const struct examination *examination = run->examination;
	const struct process *process =
		process_table_find(&examination->processes.table, mapping->pid, mapping->time)
			.process;
	struct sampled_binary *program = frame_in(run, process ? process->program : NULL).binary;
	const struct sampled_binary *binary = frame_in(run, mapping).binary;

	return (struct stack_outlook){
		.program_keeps_frame_pointers =
			program && sampled_binary_keeps_frame_pointers(program),
		.tables_elude_perf =
			binary && binary->has_tables && !binary->tables.has_index &&
			perf_unwinder_of(examination->perfdata) == PERF_UNWINDER_LIBUNWIND,
	};
}
