#include "builder/spe.h"

#include <inttypes.h>
#include <string.h>

#define AUXTRACE_KIND_SPE 4
#define REC_TIME_CONV 79
#define CONFIG_TIMESTAMPS 1
#define CLOCK_SHIFT 20
#define CLOCK_MASK (UINT64_MAX >> 8)
/* The counter starts at a time of its own, and is a second old when the recording starts. */
#define CLOCK_ZERO (REC_START_TIME - 1000000000)
#define NEOVERSE_V2_MIDR 0x410fd4f0
#define SAMPLED_PERCENT 25

#define EVENT_RETIRED (1U << 1)
#define EVENT_CACHE_AND_TLB_ACCESS (1U << 2 | 1U << 4)
#define EVENT_NOT_TAKEN (1U << 6)

static void add_events(struct rec *rec, const struct spe_options *options)
{
	const uint64_t without =
		PERF_SAMPLE_PERIOD | (options->per_thread ? PERF_SAMPLE_TIME | PERF_SAMPLE_CPU : 0);

	rec_event(rec, .name = "arm_spe_0//", .pmu = "arm_spe_0", .type = SPE_PMU_TYPE,
		  .config = options->config | (options->no_timestamps ? 0 : CONFIG_TIMESTAMPS),
		  .config1 = options->event_filter, .config2 = options->min_latency, .period = 1024,
		  .exclude_kernel = !options->kernel, .without = without);
	rec_event(rec, .name = "dummy:u", .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
		  .period = 1, .exclude_kernel = true, .without = without);
}

static void describe_clock(struct rec *rec)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, CLOCK_SHIFT);
	blob_u64(out, (uint64_t)SPE_TICK_NSEC << CLOCK_SHIFT);
	blob_u64(out, CLOCK_ZERO);
	blob_u64(out, 1000); /* time_cycles */
	blob_u64(out, CLOCK_MASK);
	blob_hex(out, "01 01 00 00 00 00 00 00"); /* cap_user_time_zero and _short */
	rec_end(rec, REC_TIME_CONV, 0);
}

static void describe_tracers(struct rec *rec, const struct spe_options *options)
{
	struct blob *out = rec_begin(rec);

	blob_u32(out, AUXTRACE_KIND_SPE);
	blob_u32(out, 0);
	if (options->header_v2) {
		blob_u64(out, 2);
		blob_u64(out, 4);
	}
	blob_u64(out, SPE_PMU_TYPE);
	blob_u64(out, options->header_v2 ? options->cpus : !options->per_thread);
	for (uint32_t cpu = 0; options->header_v2 && cpu < options->cpus; cpu++) {
		blob_fill(out, 0x10, 8);
		blob_u64(out, cpu);
		blob_u64(out, 3);
		blob_u64(out, NEOVERSE_V2_MIDR);
		blob_u64(out, SPE_PMU_TYPE);
		blob_u64(out, 1024);
	}
	rec_end(rec, REC_AUXTRACE_INFO, 0);
}

struct spe *spe_start(struct rec *rec, const struct spe_options *options)
{
	struct spe *spe = g_new0(struct spe, 1);

	spe->rec = rec;
	spe->options = *options;
	spe->options.cpus = MAX(options->cpus, 1);
	for (uint32_t cpu = 0; cpu < spe->options.cpus; cpu++)
		spe->out[cpu] = blob_new(false);
	add_events(rec, &spe->options);
	describe_clock(rec);
	describe_tracers(rec, &spe->options);
	return spe;
}

void spe_free(struct spe *spe)
{
	if (!spe)
		return;

	for (uint32_t cpu = 0; cpu < spe->options.cpus; cpu++)
		blob_free(spe->out[cpu]);
	g_free(spe);
}

static void put_packet(struct blob *out, uint8_t header, uint64_t payload)
{
	blob_u8(out, header);
	blob_uint(out, payload, (size_t)1 << (header >> 4 & 3));
}

/* Non-secure, and at EL2 for the kernel, as on a host with virtualisation extensions. */
static void put_code_address(struct blob *out, uint8_t header, uint64_t address)
{
	put_packet(out, header,
		   (address & UINT64_MAX >> 8) | (address >> 63 ? UINT64_C(6) : 4) << 61);
}

static void put_latencies(struct blob *out)
{
	put_packet(out, 0x99, 4);
	put_packet(out, 0x98, 9);
}

static void put_end(struct spe *spe, struct blob *out)
{
	const size_t size = spe->options.no_timestamps ? 1 : 9;

	blob_fill(out, 0, -(out->size + size) % 16);
	spe->rec->time += SPE_TICK_NSEC;
	if (spe->options.no_timestamps)
		blob_u8(out, 0x01);
	else
		put_packet(out, 0x71,
			   spe->stuck_ticks ? *spe->stuck_ticks
					    : (spe->rec->time - CLOCK_ZERO) / SPE_TICK_NSEC - 1);
}

void spe_add_record(struct spe *spe, const struct spe_operation *operation)
{
	const struct rec *rec = spe->rec;
	const bool latencies_first = spe->options.latencies_first;
	const enum spe_class class = operation->class ?: SPE_OTHER;
	const bool memory = class >> 8 == SPE_LOAD >> 8;
	struct blob *out = spe->out[rec->cpu];

	put_code_address(out, 0xb0, operation->pc);
	if (latencies_first)
		put_latencies(out);
	if (!spe->options.no_context)
		put_packet(out, 0x65, rec->tid ?: rec->pid);
	put_packet(out, (uint8_t)(class >> 8), class & 0xff);
	put_packet(out, latencies_first ? 0x62 : 0x52,
		   (operation->speculated ? 0 : EVENT_RETIRED) |
			   (memory ? EVENT_CACHE_AND_TLB_ACCESS : 0) |
			   (operation->not_taken ? EVENT_NOT_TAKEN : 0));
	if (!latencies_first)
		put_latencies(out);
	if (class >= SPE_BRANCH)
		put_code_address(out, 0xb1, operation->target);
	else if (memory)
		put_packet(out, 0xb2, UINT64_C(0xfffff0001000));
	if (operation->previous_target)
		put_code_address(out, 0xb4, operation->previous_target);
	put_end(spe, out);
	if (spe->truth)
		fprintf(spe->truth, "instruction %u %" PRIx64 "\n", rec->cpu, operation->pc);
}

static enum spe_class class_of(const struct op *op)
{
	switch (op->kind) {
	case OP_JUMP:
	case OP_CALL:
		return SPE_BRANCH;
	case OP_CONDITIONAL:
		return SPE_CONDITIONAL;
	case OP_INDIRECT_JUMP:
	case OP_INDIRECT_CALL:
	case OP_RETURN:
	case OP_EXCEPTION_RETURN:
		return SPE_INDIRECT;
	default:
		if (strcmp(op->mnemonic, "ldr") == 0)
			return SPE_LOAD;
		return strcmp(op->mnemonic, "str") == 0 ? SPE_STORE : SPE_OTHER;
	}
}

void spe_sample(struct spe *spe, struct execution *execution, size_t count)
{
	const struct program *program = execution->program;

	while (count) {
		const struct step step = execution_step(execution);

		for (uint64_t pc = step.start; count && pc != step.end; pc += 4) {
			const size_t index = (pc - execution->slide - program->base) / 4;
			const enum spe_class class = class_of(program_at(program, index)->op);

			if (!dice_percent(&execution->dice, SAMPLED_PERCENT) ||
			    (spe->options.config & SPE_BRANCH_FILTER && class < SPE_BRANCH))
				continue;
			spe_record(spe, .pc = pc, .class = class, .target = step.next,
				   .not_taken = class == SPE_CONDITIONAL && !step.taken,
				   .previous_target = spe->previous_target);
			count--;
		}
		if (step.taken && spe->options.previous_targets)
			spe->previous_target = step.next;
	}
}

void spe_switch(struct spe *spe, uint32_t pid)
{
	struct rec *rec = spe->rec;
	const uint32_t previous = rec->pid;
	struct blob *out = rec_begin(rec);

	blob_u32(out, pid);
	blob_u32(out, pid);
	rec_end(rec, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT);
	rec->pid = pid;
	out = rec_begin(rec);
	blob_u32(out, previous);
	blob_u32(out, previous);
	rec_end(rec, PERF_RECORD_SWITCH_CPU_WIDE, 0);
}

void spe_flush(struct spe *spe)
{
	struct rec *rec = spe->rec;
	const uint32_t current_cpu = rec->cpu;

	for (rec->cpu = 0; rec->cpu < spe->options.cpus; rec->cpu++) {
		struct blob *out = spe->out[rec->cpu];
		uint64_t *offset = &spe->aux_offsets[rec->cpu];
		const bool snapshot = spe->aux_flags & PERF_AUX_FLAG_OVERWRITE;

		if (!out->size)
			continue;
		rec_aux(rec, *offset + (snapshot ? out->size : 0), out->size, spe->aux_flags);
		rec_auxtrace(rec, *offset, out, spe->options.per_thread);
		*offset += out->size;
		out->size = 0;
	}
	rec->cpu = current_cpu;
	rec_round(rec);
}
