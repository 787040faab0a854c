/* Trace that several threads share gives the result that one thread gives. */
#include "base/thread_pool.h"
#include "support/pt_fixture.h"

#define SLICES 12

static char *describe(const struct result *result)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%" PRIu64 " instructions, %f verified\n", result->instructions,
			result->verified_percent);
	for (size_t i = 0; i < result->outcomes->len; i++)
		g_string_append_printf(
			text, "%d ",
			((const struct check_outcome *)result->outcomes->pdata[i])->outcome);
	for (size_t i = 0; i < result->findings->len; i++) {
		const struct finding *finding = result->findings->pdata[i];

		g_string_append_printf(text, "\n%s %" PRIu64 " of %" PRIu64, finding->message,
				       finding->count, finding->total);
		for (size_t k = 0; k < finding->example_count; k++)
			g_string_append_printf(text, " %" PRIu64 " %#" PRIx64,
					       finding->examples[k].idx,
					       finding->examples[k].address);
	}
	return g_string_free(text, false);
}

/* How far Intel PT is followed after a contradiction depends on what its batch has learnt. */
static void assert_same_on_threads(struct vet *vet, bool split_matters)
{
	AUTO(thread_pool) threads = thread_pool_new(3, NULL, NULL);
	g_autofree char *alone = describe(vet->result);

	for (size_t bytes = 1; bytes < 10000; bytes *= 30) {
		vet->job.chunk_bytes = bytes;
		if (split_matters) {
			vet->job.threads = NULL;
			vet_run(vet);
			g_free(alone);
			alone = describe(vet->result);
		}
		vet->job.threads = threads;
		vet_run(vet);

		g_autofree char *shared = describe(vet->result);

		assert_string_equal(shared, alone);
	}
	vet->job.threads = NULL;
}

/* Of the jumps that run, those that are first met last, so that the scouts get far. */
static void patch_a_late_jump(struct vet *vet, size_t steps, const char *nop)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct execution run = EXECUTION(vet->program);
	uint64_t jumps[16] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < steps; i++) {
		const struct step step = execution_step(&run);

		if (step.op->kind == OP_JUMP && g_hash_table_add(seen, GSIZE_TO_POINTER(step.end)))
			jumps[count++ % G_N_ELEMENTS(jumps)] = step.end - step.op->size;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(jumps); i++)
		program_patch(vet->program, jumps[i], nop, 0);
	vet_supply(vet);
}

TEST(coresight_gives_the_same_on_any_threads)
{
	for (int patched = 0; patched < 2; patched++) {
		AUTO(vet) vet = vet_new();

		vet_program(vet, program_generate(.functions = 100));
		vet_trace(vet, .cpus = 2);
		vet_supply(vet);
		for (int slice = 0; slice < SLICES; slice++) {
			etm_run(vet->tracing->cpu[slice % 2], &vet->run, 500);
			if (slice % 5 == 1)
				etm_overflow(vet->tracing->cpu[slice % 2]);
			tracing_flush(vet->tracing);
		}
		if (patched)
			patch_a_late_jump(vet, SLICES * 500 / 2, "nop");
		vet_run(vet);
		expect(vet, !!vet_finding(vet, "wrong-image", NULL) == patched);
		assert_same_on_threads(vet, false);
	}
}

TEST(intel_pt_gives_the_same_on_any_threads)
{
	for (int variant = 0; x86_supported && variant < 4; variant++) {
		AUTO(pt_fixture) pt = pt_generate(0, .cpus = 2, .ipt = { .psb_period = 128 });

		for (int slice = 0; slice < SLICES; slice++) {
			ipt_tracing_switch(pt->tracing, slice % 2 ? 1 : 0, REC_PID);
			pt_run(pt, 500);
			if (variant == 1 && slice % 3 == 0)
				ipt_packets(pt->tracing->ipt, "05");
			if (variant == 2 && slice == SLICES - 3) {
				pt->tracing->ipt->tsc -= 1 << 20;
				ipt_run(pt->tracing->ipt, &pt->vet->run, 1000);
			}
		}
		if (variant == 3)
			patch_a_late_jump(pt->vet, SLICES * 500 / 2, "nop5");
		pt_check(pt);
		expect(pt->vet, !!vet_finding(pt->vet, "malformed-file", NULL) == (variant == 1));
		expect(pt->vet,
		       !!vet_finding(pt->vet, "timestamp-overflow", NULL) == (variant == 2));
		expect(pt->vet, !!vet_finding(pt->vet, "wrong-image", NULL) == (variant == 3));
		assert_same_on_threads(pt->vet, variant == 3);
	}
}
