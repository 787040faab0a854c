#include "support/vet.h"

#define CHECK "same-binary-many-bases"

static void start_process(struct vet *vet, uint32_t pid, uint64_t base)
{
	vet->rec->pid = pid;
	rec_mmap(vet->rec, .path = VET_APP, .start = base, .size = 0x1000);
}

static void add_samples(struct vet *vet, uint32_t pid, uint64_t base)
{
	vet->rec->pid = pid;
	for (int i = 0; i < 10; i++)
		rec_sample(vet->rec, .ip = base);
}

static struct vet *run_two(uint64_t second_base, bool overlap, enum pv_consumer consumer)
{
	struct vet *vet = vet_new();

	start_process(vet, 1, 0x1000);
	add_samples(vet, 1, 0x1000);
	start_process(vet, 2, second_base);
	add_samples(vet, 2, second_base);
	if (overlap)
		add_samples(vet, 1, 0x1000);
	vet->job.consumer = consumer;
	vet_allow(vet, "branch-stack-missing");
	vet_run(vet);
	return vet;
}

TEST(the_samples_of_the_earlier_process_are_dropped_from_then_on)
{
	AUTO(vet) vet = run_two(0x5000, true, PV_FOR_LLVM_PROFGEN);

	assert_int_equal(assert_only(vet, CHECK, PV_WARNING, 10)->total, 30);
}

TEST(one_base_one_process_at_a_time_or_another_converter_is_fine)
{
	AUTO(vet) one_base = run_two(0x1000, true, PV_FOR_LLVM_PROFGEN);
	AUTO(vet) in_turn = run_two(0x5000, false, PV_FOR_LLVM_PROFGEN);
	AUTO(vet) bolt = run_two(0x5000, true, PV_FOR_BOLT);

	assert_silent(one_base, CHECK);
	assert_silent(in_turn, CHECK);
	assert_outcome(in_turn, CHECK, OUTCOME_PASSED);
	assert_silent(bolt, CHECK);
}
