#include "builder/ipt_tracing.h"

#define AUXTRACE_TYPE_INTEL_PT 1
#define AUXTRACE_RECORD_BYTES 48
#define PMU_TYPE 8

/* The counter runs at 2 GHz, and started before perf's clock did. */
#define TICKS_PER_NS 2
#define CLOCK_HEAD_START_NS UINT64_C(30000000000)

enum config {
	CONFIG_PT = 1 << 0,
	CONFIG_CYC = 1 << 1,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_BRANCH = 1 << 13,
	CONFIG_MTC_PERIOD = 15 << 14,
};

static uint64_t config_of(const struct ipt_options *ipt)
{
	uint64_t config = CONFIG_PT | CONFIG_BRANCH | IPT_MTC_SHIFT << 14;

	config |= ipt->no_tsc ? 0 : CONFIG_TSC;
	config |= ipt->no_tsc || ipt->no_mtc ? 0 : CONFIG_MTC;
	config |= ipt->cycle_counts ? CONFIG_CYC : 0;
	return config | (ipt->no_return_compression ? CONFIG_NORETCOMP : 0);
}

static void describe(const struct ipt_tracing *tracing)
{
	static const uint64_t switch_kinds[] = {
		[IPT_SWITCHES_CPU_WIDE] = 3, [IPT_SWITCHES_OWN] = 2, [IPT_SWITCHES_NONE] = 0
	};
	const struct ipt_tracing_options *options = &tracing->options;
	const size_t filter_length = options->filter ? strlen(options->filter) : 0;
	const uint64_t words[] = {
		PMU_TYPE,
		1, /* time shift */
		1, /* time multiplier */
		-CLOCK_HEAD_START_NS,
		true, /* those are valid */
		CONFIG_TSC,
		CONFIG_NORETCOMP,
		switch_kinds[options->switches],
		options->snapshot,
		!options->per_thread,
		CONFIG_MTC,
		CONFIG_MTC_PERIOD,
		IPT_TSC_PER_CRYSTAL_TICK,
		1, /* that ratio's denominator */
		CONFIG_CYC,
		20, /* the highest non-turbo ratio */
		filter_length,
	};
	struct blob *out = rec_begin(tracing->rec);

	blob_u32(out, AUXTRACE_TYPE_INTEL_PT);
	blob_u32(out, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		blob_u64(out, words[i]);
	if (options->filter)
		blob_text(out, options->filter, 8);
	blob_u64(out, false); /* event trace is supported */
	rec_end(tracing->rec, REC_AUXTRACE_INFO, 0);
}

struct ipt_tracing *ipt_tracing_start(struct rec *rec, const struct ipt_tracing_options *options)
{
	const uint64_t untimed = options->per_thread ? PERF_SAMPLE_TIME | PERF_SAMPLE_CPU : 0;
	struct ipt_tracing *tracing = g_new0(struct ipt_tracing, 1);

	tracing->rec = rec;
	tracing->options = *options;
	tracing->options.cpus = options->cpus ?: 1;
	if (options->per_thread)
		tracing->options.switches = IPT_SWITCHES_NONE;
	g_assert(options->cpus <= IPT_MAX_CPUS);

	rec_event(rec, .name = options->kernel ? "intel_pt//" : "intel_pt//u", .pmu = "intel_pt",
		  .type = PMU_TYPE, .period = 1, .exclude_kernel = !options->kernel,
		  .config = config_of(&options->ipt) ^ options->flipped_config,
		  .context_switch = tracing->options.switches != IPT_SWITCHES_NONE,
		  .without = PERF_SAMPLE_PERIOD | untimed);
	describe(tracing);
	for (uint32_t cpu = 0; cpu < tracing->options.cpus; cpu++)
		tracing->cpus[cpu] = ipt_new(&options->ipt);
	tracing->ipt = tracing->cpus[0];
	return tracing;
}

void ipt_tracing_free(struct ipt_tracing *tracing)
{
	for (size_t i = 0; tracing && i < IPT_MAX_CPUS; i++)
		ipt_free(tracing->cpus[i]);
	g_free(tracing);
}

static uint64_t tsc_of(uint64_t time)
{
	return (time + CLOCK_HEAD_START_NS) * TICKS_PER_NS;
}

static void let_records_catch_up(struct ipt_tracing *tracing)
{
	if (tracing->ipt->tsc >= tsc_of(tracing->rec->time))
		tracing->rec->time = tracing->ipt->tsc / TICKS_PER_NS - CLOCK_HEAD_START_NS + 1;
}

static void put_switch(struct ipt_tracing *tracing, uint32_t pid, uint32_t other_pid, uint16_t misc)
{
	struct rec *rec = tracing->rec;
	struct blob *out = rec_begin(rec);

	rec->pid = pid;
	if (tracing->options.switches == IPT_SWITCHES_CPU_WIDE) {
		blob_u32(out, other_pid);
		blob_u32(out, other_pid);
		rec_end(rec, PERF_RECORD_SWITCH_CPU_WIDE, misc);
	} else if (tracing->options.switches == IPT_SWITCHES_OWN && pid) {
		rec_end(rec, PERF_RECORD_SWITCH, misc);
	}
}

void ipt_tracing_switch(struct ipt_tracing *tracing, uint32_t cpu, uint32_t pid)
{
	const uint32_t previous = tracing->pids[cpu];

	let_records_catch_up(tracing);
	tracing->rec->cpu = cpu;
	tracing->pids[cpu] = pid;
	tracing->ipt = tracing->cpus[cpu];
	ipt_stop(tracing->ipt);
	put_switch(tracing, previous, pid, PERF_RECORD_MISC_SWITCH_OUT);
	put_switch(tracing, pid, previous, 0);
	if (!previous)
		rec_itrace_start(tracing->rec);
	tracing->ipt->tsc = tsc_of(tracing->rec->time);
	ipt_restart(tracing->ipt);
}

void ipt_tracing_run(struct ipt_tracing *tracing, struct execution *execution, size_t steps)
{
	tracing->ipt->tsc = MAX(tracing->ipt->tsc, tsc_of(tracing->rec->time));
	ipt_run(tracing->ipt, execution, steps);
	let_records_catch_up(tracing);
}

uint64_t ipt_tracing_write_buffer(struct ipt_tracing *tracing, uint64_t aux_offset,
				  const struct blob *trace)
{
	struct rec *rec = tracing->rec;
	const uint64_t time = rec->time;
	uint64_t offset;

	/* The record's reference is a value of the tracer's counter, not of perf's clock. */
	rec->time = tsc_of(time);
	offset = rec_auxtrace(rec, aux_offset, trace, tracing->options.per_thread);
	rec->time = time;
	return offset + AUXTRACE_RECORD_BYTES;
}

void ipt_tracing_flush(struct ipt_tracing *tracing)
{
	struct rec *rec = tracing->rec;
	const uint32_t current_cpu = rec->cpu;
	const uint32_t current_pid = rec->pid;

	let_records_catch_up(tracing);
	for (uint32_t cpu = 0; cpu < tracing->options.cpus; cpu++) {
		AUTO(blob) trace = ipt_take(tracing->cpus[cpu]);

		if (!trace->size)
			continue;
		rec->cpu = cpu;
		rec->pid = tracing->pids[cpu] ?: current_pid;
		if (!tracing->options.snapshot)
			rec_aux(rec, tracing->aux_offsets[cpu], trace->size, tracing->aux_flags);
		ipt_tracing_write_buffer(tracing, tracing->aux_offsets[cpu], trace);
		tracing->aux_offsets[cpu] += trace->size;
	}
	rec->cpu = current_cpu;
	rec->pid = current_pid;
	tracing->aux_flags = 0;
	rec_round(rec);
}
