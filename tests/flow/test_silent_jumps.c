/* Naming the image and the instruction when the trace leaves out jumps and returns, as Intel PT
 * does. */
#include "support/pt_fixture.h"

#define STEPS 20000
#define SEEDS 12

/* A jump that the run takes several times, in the copy at `slide`; or 0. */
static uint64_t busy_jump(struct execution run, uint64_t slide)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < STEPS; i++) {
		const struct step step = execution_step(&run);
		const uint64_t address = step.end - step.op->size - slide;
		const size_t count =
			GPOINTER_TO_SIZE(g_hash_table_lookup(counts, GSIZE_TO_POINTER(address))) +
			1;

		if (step.op->kind != OP_JUMP || step.next == step.end || run.slide != slide)
			continue;
		if (count == 10)
			return address;
		g_hash_table_insert(counts, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(count));
	}
	return 0;
}

static size_t errors_in(const struct vet *vet, const char *image)
{
	size_t count = 0;

	for (size_t i = 0; i < vet->result->findings->len; i++) {
		const struct finding *finding = vet->result->findings->pdata[i];

		count += finding->severity == PV_ERROR && g_strcmp0(finding->image, image) == 0;
	}
	return count;
}

X86_TEST(a_patch_in_a_library_is_located_and_the_executable_is_not_blamed)
{
	unsigned tried = 0;
	unsigned located = 0;

	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		AUTO(pt_fixture) pt = pt_generate(seed, .ipt.deferred_tips = seed % 2);
		const struct objfile library = pt_link_dynamically(pt);
		const uint64_t address = busy_jump(pt->vet->run, library.slide);
		const struct finding *finding;

		if (!address)
			continue;
		pt_run(pt, STEPS);
		program_patch(pt->vet->program, address, "nop5", 0);
		objfile_save(&library, pt->vet->symfs);
		pt_check(pt);
		finding = vet_finding(pt->vet, "wrong-image", NULL);
		expect(pt->vet, errors_in(pt->vet, pt->vet->file.path) == 0);
		/* With deferred targets, the stretches themselves depend on the code. */
		if (seed % 2)
			continue;
		tried++;
		located += errors_in(pt->vet, PT_LIBRARY) &&
			   g_strcmp0(finding->examples[0].symbol,
				     program_function_at(pt->vet->program, address)) == 0;
	}
	/* Some patches spend the same packets as the true code, and cannot be seen. */
	assert_true(tried >= SEEDS / 3);
	assert_in_range(located, tried * 3 / 4, tried);
}

X86_TEST(another_build_of_a_library_convicts_only_the_library)
{
	for (uint32_t seed = 1; seed <= 4; seed++) {
		AUTO(pt_fixture) pt = pt_generate(seed, .ipt.deferred_tips = seed % 2);
		AUTO(program)
		rebuilt = program_generate(.family = CPU_X86_64, .seed = 99, .functions = 40);
		struct objfile library = pt_link_dynamically(pt);

		pt_run(pt, STEPS);
		library.program = rebuilt;
		objfile_save(&library, pt->vet->symfs);
		pt_check(pt);
		expect(pt->vet, errors_in(pt->vet, PT_LIBRARY) == 1);
		expect(pt->vet, errors_in(pt->vet, pt->vet->file.path) == 0);
	}
}

X86_TEST(one_flipped_atom_is_neither_a_wrong_image_nor_clean)
{
	unsigned noted = 0;

	for (uint32_t seed = 1; seed <= 2 * SEEDS; seed++) {
		AUTO(pt_fixture) pt = pt_generate(seed, .cpus = 1);
		struct ipt *ipt = pt->tracing->ipt;

		pt_run(pt, STEPS / 2);
		while (!ipt->outcome_count)
			pt_run(pt, 1);
		ipt->outcomes ^= 1;
		pt_run(pt, STEPS / 2);
		pt_check(pt);
		assert_sound(pt->vet);
		if (!vet_finding(pt->vet, "wrong-image", "isolated"))
			continue;
		noted++;
		assert_outcome(pt->vet, "wrong-image", OUTCOME_SKIPPED);
	}
	assert_in_range(noted, SEEDS, 2 * SEEDS);
}

/* The highest set bit of a TNT byte marks where its atoms start. */
X86_TEST(a_flipped_stop_bit_is_no_wrong_image)
{
	unsigned noted = 0;

	for (uint32_t seed = 1; seed <= 100; seed++) {
		AUTO(pt_fixture) pt = pt_generate(seed, .cpus = 1);
		struct ipt *ipt = pt->tracing->ipt;

		pt_run(pt, 500);
		while (ipt->outcome_count != 1 + seed % 5)
			pt_run(pt, 1);
		ipt->outcomes |= 1U << ipt->outcome_count;
		ipt->outcome_count = 6;
		ipt_packets(ipt, "");
		pt_run(pt, 2000);
		pt_check(pt);
		assert_sound(pt->vet);
		noted += vet_finding(pt->vet, "wrong-image", "isolated") != NULL;
	}
	assert_in_range(noted, 50, 100);
}

/* The loop has no indirect branch, so nothing puts a lost walk back on its way. */
X86_TEST(a_patch_in_a_hot_loop_is_an_error_and_what_follows_it_is_not_compared)
{
	AUTO(pt_fixture)
	pt = pt_assemble(
		"main: call leaf; .patched: jne.short .again; add; .again: jmp main; leaf: add; ret",
		.cpus = 1);
	struct program *program = pt->vet->program;
	const uint64_t address = program_address(program, ".patched");
	const struct finding *finding;

	pt_run(pt, STEPS / 4);
	program_patch(program, address, "jmp.short", program_address(program, ".again"));
	vet_supply(pt->vet);
	pt_check(pt);
	finding = vet_finding(pt->vet, "wrong-image", "flow");
	expect(pt->vet, finding && finding->severity == PV_ERROR);
	expect(pt->vet, finding && finding->examples[0].address == address);
	expect(pt->vet, finding && finding->total < STEPS / 100);
}
