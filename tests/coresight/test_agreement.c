/*
 * On sound trace of generated programs, the walk, OpenCSD's full decoder and the execution that
 * was encoded must all have the same instructions, and nothing may be contradicted.
 */
#include "support/bounds.h"
#include "support/vet.h"
#include "trace/observer.h"

#define SEEDS 100
#define STEPS 3000

static void assert_walks(struct vet *vet, bool full_decoder_only, const GArray *truth)
{
	g_autoptr(GArray) bounds = bounds_new();
	const struct trace_probe probe = { bounds_add, bounds, full_decoder_only };
	uint64_t instructions = 0;

	for (size_t i = 0; i < truth->len; i += 2)
		instructions += (g_array_index(truth, uint64_t, i + 1) -
				 g_array_index(truth, uint64_t, i)) /
				4;

	vet->job.trace_probe = &probe;
	vet_allow(vet, "kernel-trace-without-kcore");
	vet_run(vet);
	assert_verified(vet);
	assert_bounds_equal(vet->label, full_decoder_only ? "the full decoder" : "the walk", bounds,
			    truth);

	/* A probe keeps the walk from its fast path, so that is held to the count. */
	vet->job.trace_probe = NULL;
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions == instructions);
}

static struct etm_options options_from(GRand *random)
{
	struct etm_options options = { .ete = g_rand_boolean(random) };

	options.cycle_counts = g_rand_boolean(random);
	options.return_stack = g_rand_boolean(random);
	options.branch_broadcast = g_rand_int_range(random, 0, 4) == 0;
	options.exception_carries_target = g_rand_boolean(random);
	options.thread_in_vmid = g_rand_boolean(random);
	options.sync_period = 64U << g_rand_int_range(random, 0, 7);
	return options;
}

static void try_seed(uint32_t seed)
{
	g_autofree char *label = g_strdup_printf("seed %u", seed);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct step));
	g_autoptr(GArray) truth = bounds_new();
	const struct etm_options options = options_from(random);
	const bool traces_kernel = g_rand_boolean(random);
	AUTO(program)
	kernel = program_generate(.base = VET_KERNEL_BASE, .seed = seed, .functions = 4,
				  .handler = true);
	const struct objfile vmlinux =
		OBJFILE(kernel, .kind = OBJFILE_VMLINUX, .path = "[kernel.kallsyms]");
	struct execution handler = EXECUTION(kernel);
	AUTO(vet) vet = vet_new();

	vet->label = label;
	vet_program(vet, program_generate(.seed = seed, .functions = 30, .level = OP_NEWEST));
	vet->run.interrupt_percent = (uint32_t)g_rand_int_range(random, 0, 4);
	vet_trace(vet, .etm = options, .raw = options.ete && g_rand_boolean(random),
		  .kernel = traces_kernel);
	vet_supply(vet);
	if (traces_kernel) {
		rec_map(vet->rec, &vmlinux);
		vet_supply_vmlinux(vet, &vmlinux);
		vet->etm->handler = &handler;
	}

	vet->etm->log = log;
	for (int slice = 0; slice < 3; slice++) {
		etm_run(vet->etm, &vet->run, STEPS / 3);
		etm_switch(vet->etm, REC_PID);
	}
	vet->etm->log = NULL;
	for (size_t i = 0; i < log->len; i++)
		bounds_add(truth, 0, g_array_index(log, struct step, i).start,
			   g_array_index(log, struct step, i).end);

	assert_walks(vet, false, truth);
	/* OpenCSD 1.3.3 pops its return stack even when an exception carries the target. */
	if (!options.return_stack || !options.exception_carries_target)
		assert_walks(vet, true, truth);
}

TEST(the_walk_and_the_full_decoder_follow_what_ran)
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++)
		try_seed(seed);
}
