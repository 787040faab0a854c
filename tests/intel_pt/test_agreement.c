/*
 * On sound trace of generated programs, the walk, Intel's libipt and the execution that was encoded
 * must all have the same instructions, and nothing may be contradicted.
 */
#include "support/bounds.h"
#include "support/pt_fixture.h"
#include "trace/observer.h"

#define SEEDS 60
#define STEPS 3000

struct pt_memory {
	const struct execution *user;
	const struct program *kernel;
};

/* Debian has libipt for x86 only. */
#ifdef HAVE_LIBIPT

#include <intel-pt.h>

static int read_from(const struct program *program, uint64_t address, uint8_t *buffer, size_t size)
{
	const uint64_t offset = address - program->base;

	if (offset >= program->code->size)
		return 0;
	size = MIN(size, program->code->size - offset);
	memcpy(buffer, program->code->data + offset, size);
	return (int)size;
}

static int read_memory(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t address,
		       void *context)
{
	const struct pt_memory *memory = context;
	const struct execution *user = memory->user;

	(void)asid;
	return read_from(user->program, address - user->slide, buffer, size)
		       ?: read_from(user->program, address - user->other_slide, buffer, size)
		       ?: read_from(memory->kernel, address, buffer, size) ?: -pte_nomap;
}

static void assert_libipt_follows(const char *label, const struct blob *trace,
				  struct pt_memory memory, const GArray *truth)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = trace->data,
					  .end = trace->data + trace->size,
					  .errata.bdm70 = 1 };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	g_autoptr(GArray) bounds = bounds_new();
	int status;

	pt_image_set_callback(pt_insn_get_image(decoder), read_memory, &memory);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_insn instruction = { 0 };
		struct pt_event event;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &instruction, sizeof(instruction));
		bounds_add(bounds, 0, instruction.ip, instruction.ip + instruction.size);
	}
	pt_insn_free_decoder(decoder);
	if (status != -pte_eos)
		fail_msg("%s: libipt says \"%s\"", label, pt_errstr(pt_errcode(status)));
	assert_bounds_equal(label, "libipt", bounds, truth);
}

#else

static void assert_libipt_follows(const char *label, const struct blob *trace,
				  struct pt_memory memory, const GArray *truth)
{
	(void)label;
	(void)trace;
	(void)memory;
	(void)truth;
}

#endif

static void assert_walks(struct pt_fixture *pt, const GArray *truth, uint64_t instructions)
{
	g_autoptr(GArray) bounds = bounds_new();
	const struct trace_probe probe = { .range = bounds_add, .context = bounds };

	pt->vet->job.trace_probe = &probe;
	pt_check(pt);
	assert_verified(pt->vet);
	assert_silent(pt->vet, "wrong-image");
	assert_bounds_equal(pt->vet->label, "the walk", bounds, truth);

	/* A probe keeps the walk from its fast path, so that is held to the count. */
	pt->vet->job.trace_probe = NULL;
	pt_check(pt);
	assert_silent(pt->vet, "wrong-image");
	expect(pt->vet, pt->vet->result->instructions == instructions);
}

static struct ipt_tracing_options options_from(GRand *random)
{
	struct ipt_tracing_options options = { .per_thread = g_rand_boolean(random) };

	options.kernel = g_rand_boolean(random);
	options.ipt.no_return_compression = g_rand_int_range(random, 0, 4) == 0;
	options.ipt.long_tnt = g_rand_boolean(random);
	options.ipt.deferred_tips = g_rand_boolean(random);
	options.ipt.cycle_counts = g_rand_boolean(random);
	options.ipt.no_mtc = g_rand_boolean(random);
	options.ipt.early_fup = g_rand_boolean(random);
	options.ipt.status_packets = g_rand_boolean(random);
	options.ipt.psb_period = 64U << g_rand_int_range(random, 0, 7);
	return options;
}

static void try_seed(uint32_t seed)
{
	g_autofree char *label = g_strdup_printf("seed %u", seed);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct step));
	g_autoptr(GArray) truth = bounds_new();
	const struct ipt_tracing_options options = options_from(random);
	AUTO(program)
	kernel = program_generate(.family = CPU_X86_64, .base = PT_KERNEL_BASE, .seed = seed,
				  .functions = 4, .handler = true);
	const struct objfile kcore = { .program = kernel, .kind = OBJFILE_KCORE };
	struct execution handler = EXECUTION(kernel);
	AUTO(pt_fixture)
	pt = pt_fixture_start(program_generate(.family = CPU_X86_64, .seed = seed, .functions = 30),
			      &options);
	struct ipt *ipt = pt->tracing->ipt;
	uint64_t instructions = 0;

	pt->vet->label = label;
	pt->vet->run.interrupt_percent = (uint32_t)g_rand_int_range(random, 0, 4);
	if (g_rand_boolean(random))
		pt_link_dynamically(pt);
	if (options.kernel) {
		vet_supply_kcore(pt->vet, &kcore, "");
		ipt->handler = &handler;
	}

	ipt->log = log;
	for (int slice = 0; slice < 3; slice++) {
		pt_run(pt, STEPS / 3);
		ipt_tracing_switch(pt->tracing, 0, REC_PID);
	}
	ipt->log = NULL;
	for (size_t i = 0; i < log->len; i++) {
		const struct step *step = &g_array_index(log, struct step, i);

		bounds_add(truth, 0, step->start, step->end);
		instructions += step->instructions;
	}

	assert_libipt_follows(label, ipt->out, (struct pt_memory){ &pt->vet->run, kernel }, truth);
	assert_walks(pt, truth, instructions);
}

X86_TEST(the_walk_and_libipt_follow_what_ran)
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++)
		try_seed(seed);
}
