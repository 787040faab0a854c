#include "common/check.h"

struct state {
	struct pv_tally processes;
	uint64_t unmapped_samples;
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;

	if (record->kind != PV_RECORD_MAPPING)
		return;

	pv_examined(run);
	if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
		tally_once(run, &seen->processes, record->where.pid, &record->where);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (seen->processes.count && !sample->mapping && sample->mode == PV_MODE_USER)
		seen->unmapped_samples += *keyed_flag(run, sample->pid);
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;

	report(FINDING(run, "timeout", .severity = warning_if(seen->unmapped_samples),
		       .tally = &seen->processes, .total = seen->processes.count,
		       .remedy = { .change.longer_map_timeout = true }),
	       "the mappings of [process|processes] are incomplete, which leaves %s unmapped",
	       pv_quantity(run, seen->unmapped_samples, "sample", "samples"));
}

const struct pv_check pv_check_proc_map_timeout = {
	.size = sizeof(struct pv_check),
	.id = "proc-map-timeout",
	.message_id = "0a7fba7045414cdfa4b7d66e96810b87",
	.severity = PV_WARNING,
	.summary = "perf gave up reading the mappings of a running process",
	.explanation =
		"perf reads the mappings of processes that are already running from /proc, and "
		"gives up on a process after 500 ms. Samples in the rest of that process's code "
		"cannot be attributed to a file. This is a warning if the process has samples that "
		"no mapping covers, and otherwise a note.",
	.remedy = "Record with a longer limit, in milliseconds: perf record --proc-map-timeout MS. "
		  "The default is 500.",
	.sample_traits = PV_HAS_UNMAPPED_ADDRESS,
	.state_size = sizeof(struct state),
	.start = pv_run_on_judged_samples,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
