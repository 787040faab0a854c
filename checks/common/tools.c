#include "common/tools.h"

static const struct consumer consumers[] = {
	[PV_FOR_NONE] = { .reads_call_stacks = true },
	[PV_FOR_FLAMEGRAPH] = { .reads_call_stacks = true },
	[PV_FOR_AUTOFDO] = { "AutoFDO", "AutoFDO 0.19", .converts = true, .reads_pipe_mode = true },
	[PV_FOR_BOLT] = { "perf2bolt", "perf2bolt", .converts = true,
			  .reads_compressed_records = true, .decodes_trace = true },
	[PV_FOR_LLVM_PROFGEN] = { "llvm-profgen", "llvm-profgen", .converts = true,
				  .reads_call_stacks = true, .reads_directory = true,
				  .reads_compressed_records = true },
};

static const struct recorder perf = {
	.saves_kernel_code = true,
	.takes_perf_options = true,
	.dwarf_mode = "perf record --call-graph dwarf",
};

/* On Android. OpenHarmony's hiperf is modelled on it. */
static const struct recorder simpleperf = {
	.converts = true,
	.stores_symbols = true,
	.dwarf_mode = "The recorder's DWARF mode",
	.call_stacks = "Record with call stacks: simpleperf record -g, or hiperf record -s dwarf.",
	.call_stacks_for_trace =
		"Record samples with call stacks instead of trace: simpleperf record -g.",
	.branch_stacks = "Record again with the recorder's option for branch stacks or for ETM "
			 "trace, on a device that has either.",
	.every_branch = "Record every kind of branch, with the recorder's filter any.",
	.larger_buffer = "Record with a larger buffer (-m, in pages), or at a lower rate (-f).",
	.larger_aux_buffer =
		"Record with a larger --aux-buffer-size, or trace less with --addr-filter.",
	.context_ids = "Record one process, or use a kernel built with CONFIG_PID_IN_CONTEXTIDR.",
	.user_trace_only = "Trace user code only (simpleperf record -e cs-etm:u), or expect errors "
			   "where the kernel patched itself.",
	.trace_clock = "Check that the platform's trace timestamp counter runs from boot.",
};

const struct consumer *consumer_of(const struct pv_run *run)
{
	return &consumers[pv_recording(run)->consumer];
}

const struct recorder *recorder_of(const struct pv_run *run)
{
	return pv_recording(run)->android ? &simpleperf : &perf;
}
