#include <inttypes.h>

#include "builder/tool/scenario.h"

#define STEPS_PER_RUN 10000
#define LARGE_STEPS_PER_RUN 500000

static void write_truth(FILE *out, uint32_t cpu, const GArray *steps)
{
	for (size_t i = 0; i < steps->len; i++) {
		const struct step *step = &g_array_index(steps, struct step, i);

		for (uint64_t address = step->start; address != step->end; address += 4)
			fprintf(out, "instruction %u %" PRIx64 "\n", cpu, address);
		if (step->taken)
			fprintf(out, "branch %u %" PRIx64 " %" PRIx64 "\n", cpu, step->end - 4,
				step->next);
	}
}

/* Ends in a system call, as a real run does, so that no branch is left without its target. */
static void trace_run(struct scene *scene, struct tracing *tracing, uint32_t cpu, size_t steps)
{
	g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct step));
	struct etm *etm = tracing->cpu[cpu];

	etm->log = scene->truth ? log : NULL;
	etm_run(etm, &scene->execution, steps);
	while (etm->state != ETM_OFF)
		etm_run(etm, &scene->execution, 1);
	etm->log = NULL;
	if (scene->truth)
		write_truth(scene->truth, cpu, log);
}

static struct tracing *start_tracing(struct scene *scene)
{
	struct tracing *tracing = tracing_start(scene->rec, &scene->scenario->tracing);

	scene_exec(scene);
	return tracing;
}

static void add_runs(struct scene *scene, struct tracing *tracing)
{
	const size_t steps = scene->size_bytes ? LARGE_STEPS_PER_RUN : STEPS_PER_RUN;
	uint64_t time = tracing->cpu[0]->time;

	for (int round = 0; round < 2 || scene->rec->size < scene->size_bytes; round++) {
		for (uint32_t cpu = 0; cpu < tracing->options.cpus; cpu++) {
			tracing->cpu[cpu]->time = time;
			trace_run(scene, tracing, cpu, steps);
			time = tracing->cpu[cpu]->time;
		}
		tracing_flush(tracing);
	}
	rec_exit(scene->rec);
}

static void sound_trace(struct scene *scene)
{
	AUTO(tracing) tracing = start_tracing(scene);

	add_runs(scene, tracing);
}

static void zero_time(struct scene *scene)
{
	AUTO(tracing) tracing = start_tracing(scene);

	tracing->cpu[0]->time = 0;
	add_runs(scene, tracing);
}

static void time_underflow(struct scene *scene)
{
	AUTO(tracing) tracing = start_tracing(scene);
	struct etm *etm = tracing->cpu[0];

	etm->options.no_timestamps = true;
	etm_run(etm, &scene->execution, 50);
	etm_timestamp(etm, 1);
	tracing_flush(tracing);
}

/* Turns the jump that ran most often into a NOP, as a kernel's static keys do. */
static void patched_image(struct scene *scene)
{
	struct program *program = scene->program;
	struct execution replay = scene->execution;
	g_autofree uint32_t *counts = g_new0(uint32_t, program->code->size / 4);
	size_t hottest = 0;

	sound_trace(scene);
	for (int i = 0; i < 2 * STEPS_PER_RUN; i++) {
		const struct step step = execution_step(&replay);
		const size_t index = (step.end - 4 - program->base) / 4;

		if (step.op->kind == OP_JUMP && step.next != step.end &&
		    ++counts[index] > counts[hottest])
			hottest = index;
	}
	program_patch(program, program->base + 4 * hottest, "nop", 0);
}

/* OpenCSD's full decoder follows a null pointer when a Commit stands for an exception's address. */
static void crashes_decoder(struct scene *scene)
{
	AUTO(tracing) tracing = start_tracing(scene);

	etm_run(tracing->cpu[0], &scene->execution, 10);
	etm_packets(tracing->cpu[0], "06 05 2d 01");
	etm_run(tracing->cpu[0], &scene->execution, 10);
	tracing_flush(tracing);
}

const struct scenario trace_scenarios[] = {
	{ "sound-trace", "ETMv4 trace of two CPUs in one buffer", .write = sound_trace,
	  .tracing.cpus = 2 },
	{ "sound-ete", "unformatted ETE trace", .write = sound_trace,
	  .tracing = { .raw = true, .etm.ete = true } },
	{ "sound-per-thread", "timeless trace of one thread", .write = sound_trace,
	  .tracing = { .per_thread = true,
		       .etm = { .no_timestamps = true, .no_context_ids = true } } },
	{ "sound-return-stack", "trace with the return stack and cycle counts",
	  .write = sound_trace, .tracing.etm = { .return_stack = true, .cycle_counts = true } },
	{ "sound-broadcast", "trace with branch broadcast", .write = sound_trace,
	  .tracing.etm.branch_broadcast = true },
	{ "sound-speculative", "trace with Commit packets", .write = sound_trace,
	  .tracing.etm.speculative = true },
	{ "zero-time", "trace whose timestamps are all 0", .write = zero_time },
	{ "time-underflow", "a first timestamp too small for the code before it",
	  .write = time_underflow },
	{ "patched-image", "the image under --root differs from what ran by one instruction",
	  .write = patched_image, .image = "/opt/demo/patched" },
	{ "crashes-decoder", "trace that crashes OpenCSD", .write = crashes_decoder,
	  .tracing.etm.speculative = true },
	{ 0 },
};
