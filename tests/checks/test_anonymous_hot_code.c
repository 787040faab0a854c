#include "support/vet.h"

#define CHECK "anonymous-hot-code"

static struct vet *run_in(const char *path, int percent, enum pv_consumer consumer)
{
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = path, .start = 0x2000, .size = 0x1000);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = i < percent ? 0x2000 : 0x1000);
	vet->job.consumer = consumer;
	vet_allow(vet, "branch-stack-missing");
	vet_run(vet);
	return vet;
}

TEST(each_name_for_anonymous_memory_counts)
{
	static const char *const paths[] = { "//anon", "/anon_hugepage (deleted)",
					     "/dev/zero (deleted)" };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		AUTO(vet) vet = run_in(paths[i], 20, PV_FOR_BOLT);

		assert_only(vet, CHECK, PV_WARNING, 20);
	}
}

TEST(up_to_half_it_is_a_note_and_it_is_left_to_another_check_for_a_flame_graph)
{
	AUTO(vet) plain = run_in("//anon", 50, PV_FOR_NONE);
	AUTO(vet) mostly = run_in("//anon", 51, PV_FOR_NONE);
	AUTO(vet) graph = run_in("//anon", 90, PV_FOR_FLAMEGRAPH);

	assert_only(plain, CHECK, PV_NOTE, 50);
	assert_only(mostly, CHECK, PV_WARNING, 51);
	assert_silent(mostly, "unnamed-samples");
	assert_silent(plain, "unnamed-samples");
	assert_silent(graph, CHECK);
	assert_finding(graph, "unnamed-samples", PV_WARNING, 90);
}

TEST(a_little_of_it_and_the_vdso_are_fine)
{
	AUTO(vet) little = run_in("//anon", 19, PV_FOR_BOLT);
	AUTO(vet) vdso = run_in("[vdso]", 90, PV_FOR_BOLT);

	assert_silent(little, CHECK);
	assert_silent(vdso, CHECK);
}
