#include "support/vet.h"

#define CHECK "backwards-address"
#define KERNEL UINT64_C(0xffffffff81000000)

static struct vet *stacks_new(uint64_t filter)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .branch_filter = filter);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	return vet;
}

/* Each stack has one join, which starts at 0x1100. */
static void add_stacks(struct vet *vet, unsigned backwards, unsigned total)
{
	for (unsigned i = 0; i < total; i++)
		rec_sample(
			vet->rec, .ip = 0x1200,
			BRANCHES(BR(i < backwards ? 0x1080 : 0x1120, 0x1200), BR(0x1010, 0x1100)));
}

TEST(hardware_stacks_are_judged_by_rate_and_count)
{
	static const struct {
		unsigned backwards;
		unsigned total;
		enum pv_severity severity;
	} rates[] = {
		{ 19, 2000, PV_NOTE },	 { 20, 2000, PV_WARNING }, { 99, 2000, PV_WARNING },
		{ 100, 2000, PV_ERROR }, { 9, 300, PV_NOTE },	   { 10, 300, PV_WARNING },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
		AUTO(vet) vet = stacks_new(0);

		add_stacks(vet, rates[i].backwards, rates[i].total);
		vet_run(vet);
		assert_int_equal(
			assert_only(vet, CHECK, rates[i].severity, rates[i].backwards)->total,
			rates[i].total);
	}
}

TEST(sound_stacks_pass)
{
	AUTO(vet) vet = stacks_new(0);

	add_stacks(vet, 0, 100);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(filtered_branches_do_not_join_up)
{
	static const uint64_t filters[] = {
		PERF_SAMPLE_BRANCH_ANY_CALL,   PERF_SAMPLE_BRANCH_ANY_RETURN,
		PERF_SAMPLE_BRANCH_IND_CALL,   PERF_SAMPLE_BRANCH_COND,
		PERF_SAMPLE_BRANCH_IND_JUMP,   PERF_SAMPLE_BRANCH_CALL,
		PERF_SAMPLE_BRANCH_ABORT_TX,   PERF_SAMPLE_BRANCH_IN_TX,
		PERF_SAMPLE_BRANCH_CALL_STACK,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		AUTO(vet) vet = stacks_new(filters[i] | PERF_SAMPLE_BRANCH_USER);

		add_stacks(vet, 100, 100);
		vet_run(vet);
		assert_silent(vet, CHECK);
		assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
	}
}

static const struct {
	const char *name;
	struct rec_branch stack[3];
} look_alikes[] = {
	{ "a loop", { BR(0x1120, 0x1100), BR(0x1120, 0x1100), BR(0x1120, 0x1100) } },
	{ "a jump onto a jump", { BR(0x1100, 0x1200), BR(0x1010, 0x1100) } },
	{ "a source of 0", { BR(0, 0x1200), BR(0x1010, 0x1100) } },
	{ "a placeholder", { BR(0x1080, 0x1200), BR(0x1010, REC_PLACEHOLDER) } },
	{ "a change of privilege", { BR(0x1080, 0x1200), BR(0x1010, KERNEL) } },
	{ "the wrong path",
	  { BR(0x1120, 0x1200, .speculation = 2), BR(0x1110, 0x1800, .speculation = 1),
	    BR(0x1010, 0x1100, .speculation = 2) } },
	{ "an abort logged twice",
	  { BR(0x1080, 0x1200, .abort = true), BR(0x1080, 0x1200, .abort = true),
	    BR(0x1010, 0x1100) } },
	{ "a repeated top entry", { BR(0x1120, 0x1200), BR(0x1120, 0x1200), BR(0x1010, 0x1100) } },
};

TEST(look_alikes_are_not_backwards)
{
	for (size_t i = 0; i < G_N_ELEMENTS(look_alikes); i++) {
		AUTO(vet) vet = stacks_new(0);

		vet->label = look_alikes[i].name;
		for (int k = 0; k < 100; k++)
			rec_sample(vet->rec, .ip = 0x1000, .branches = look_alikes[i].stack,
				   .branch_count = 3);
		vet_run(vet);
		assert_silent(vet, CHECK);
	}
}

TEST(the_survivors_around_a_wrong_path_entry_are_joined)
{
	AUTO(vet) vet = stacks_new(0);

	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1200,
			   BRANCHES(BR(0x1080, 0x1200, .speculation = 2),
				    BR(0x1110, 0x1040, .speculation = 1),
				    BR(0x1010, 0x1100, .speculation = 2)));
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 100);
}

TEST(kernel_only_stacks_may_leave_the_kernel_and_enter_it_elsewhere)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .exclude_user = true);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = KERNEL,
			   BRANCHES(BR(0x1080, KERNEL), BR(KERNEL + 0x500, 0x1100)));
	vet_run(vet);
	assert_silent(vet, CHECK);
}

TEST(one_backwards_join_in_decoded_stacks_is_an_error)
{
	AUTO(vet) vet = vet_new();

	rec_decoded_stack_events(vet->rec);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	add_stacks(vet, 1, 2000);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
}

static struct vet *stream_new(void)
{
	/* So few samples, with no code, could be calls alone if the arguments did not tell. */
	struct vet *vet = vet_new(.command_line = "perf inject --itrace=b -i raw.data");

	rec_decoded_branch_events(vet->rec);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0, .addr = 0x1000);
	rec_sample(vet->rec, .ip = 0x1010, .addr = 0x1100);
	return vet;
}

TEST(a_stale_target_in_decoded_branches_is_an_error_with_its_place)
{
	AUTO(vet) vet = stream_new();

	rec_sample(vet->rec, .ip = 0x1120, .addr = 0x1100);

	const uint64_t offset = rec_sample(vet->rec, .ip = 0x1040, .addr = 0x1200);

	vet_run(vet);

	const struct example *example = assert_only(vet, CHECK, PV_ERROR, 1)->examples;

	assert_int_equal(example->offset, offset);
	assert_int_equal(example->pid, REC_PID);
}

TEST(decoded_branches_do_not_join_across_a_gap_or_a_cpu)
{
	AUTO(vet) vet = stream_new();

	vet->rec->cpu = 1;
	rec_sample(vet->rec, .ip = 0x1040, .addr = 0x1800);
	vet->rec->cpu = 0;
	rec_sample(vet->rec, .ip = 0x1120, .addr = 0);
	rec_sample(vet->rec, .ip = 0x1040, .addr = 0x1800);
	rec_sample(vet->rec, .ip = 0, .addr = 0x1000);
	rec_sample(vet->rec, .ip = 0x1010, .addr = 0x1100);
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(stacks_made_from_spe_do_not_join_up)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "arm_spe_0//", .pmu = "arm_spe_0", .type = 9);
	rec_event(vet->rec, .name = "branch", .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		  .with = PERF_SAMPLE_BRANCH_STACK, .branch_filter = PERF_SAMPLE_BRANCH_HW_INDEX);
	add_stacks(vet, 100, 100);
	vet_run(vet);
	assert_silent(vet, CHECK);
}
