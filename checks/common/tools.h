/* What the tools that write and read recordings can do. */
#ifndef PERFVET_COMMON_TOOLS_H
#define PERFVET_COMMON_TOOLS_H

#include <perfvet/check.h>

struct consumer {
	const char *name; /* of a converter, as messages have it */
	const char *oldest_name; /* of the oldest version that is in common use */
	bool converts; /* branch stacks into a profile */
	bool reads_call_stacks;
	bool reads_directory;
	bool reads_pipe_mode;
	bool reads_compressed_records;
	bool decodes_trace;
};

struct recorder {
	bool converts; /* its own files, and decodes their trace with no --itrace */
	bool stores_symbols; /* in the recording, the kernel's too */
	bool saves_kernel_code;
	bool takes_perf_options;
	const char *dwarf_mode;

	/* Remedies that take the place of a check's own, which are written for perf; or NULL. */
	const char *call_stacks;
	const char *call_stacks_for_trace;
	const char *branch_stacks;
	const char *every_branch;
	const char *larger_buffer;
	const char *larger_aux_buffer;
	const char *context_ids;
	const char *user_trace_only;
	const char *trace_clock;
};

const struct consumer *consumer_of(const struct pv_run *run);
const struct recorder *recorder_of(const struct pv_run *run);

#endif
