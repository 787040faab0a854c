#include "support/vet.h"

#define CHECK "kernel-address-in-user-profile"
#define KERNEL UINT64_C(0xffffffff81000000)

static struct vet *run_one(uint64_t filter, uint64_t ip, struct rec_branch branch)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .exclude_kernel = true,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | filter);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_sample(vet->rec, .ip = ip, BRANCHES(branch));
	vet_run(vet);
	return vet;
}

TEST(a_kernel_source_or_ip_is_a_note_and_a_kernel_target_a_warning)
{
	AUTO(vet) source = run_one(0, 0x1000, (struct rec_branch)BR(KERNEL, 0x1000));
	AUTO(vet) ip = run_one(0, KERNEL, (struct rec_branch)BR(0x1010, 0x1000));
	AUTO(vet) target = run_one(0, 0x1000, (struct rec_branch)BR(0x1010, KERNEL));

	assert_string_equal(assert_only(source, CHECK, PV_NOTE, 1)->cause, "source");
	/* 6.12 itself does not leave them out; only late stable releases of it do. */
	assert_remedy(source, CHECK, "source", "6.12.97");
	assert_string_equal(assert_only(ip, CHECK, PV_NOTE, 1)->cause, "ip");
	assert_silent(ip, "kernel-map-hidden");
	assert_silent(ip, "unmapped-samples");
	assert_string_equal(assert_only(target, CHECK, PV_WARNING, 1)->cause, "target");
}

TEST(the_branch_filter_may_ask_for_the_kernel)
{
	AUTO(vet)
	vet = run_one(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL, 0x1000,
		      (struct rec_branch)BR(KERNEL, KERNEL));

	assert_silent(vet, CHECK);
}

TEST(user_code_of_a_32_bit_process_may_have_the_top_bit_set)
{
	AUTO(vet) vet = vet_new(.arch = "i686");

	rec_event(vet->rec, .exclude_kernel = true);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0xb7000000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0xb7000000);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

static struct vet *run_skid(int in_kernel, uint64_t their_period)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .exclude_kernel = true);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 1000; i++)
		rec_sample(vet->rec, .ip = i < in_kernel ? KERNEL : 0x1000,
			   .period = i < in_kernel ? their_period : 100000);
	vet_run(vet);
	return vet;
}

TEST(skid_goes_by_its_share_of_the_weight)
{
	AUTO(vet) little = run_skid(9, 100000);
	AUTO(vet) some = run_skid(50, 100000);
	AUTO(vet) quarter = run_skid(250, 100000);
	AUTO(vet) at_the_start = run_skid(250, 1);

	assert_silent(little, CHECK);
	assert_only(some, CHECK, PV_NOTE, 50);
	assert_only(quarter, CHECK, PV_WARNING, 250);
	assert_silent(at_the_start, CHECK);
}

TEST(a_precise_event_is_advised_only_to_those_who_could_have_one_and_did_not)
{
	static const struct {
		const char *cpu_model;
		uint8_t precise_ip;
		bool advised;
	} rows[] = { { "Intel Xeon", 0, true },
		     { "Intel Xeon", 2, false },
		     { "POWER9", 0, false } };

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(vet) vet = vet_new(.arch = "x86_64", .cpu_model = rows[i].cpu_model);

		rec_event(vet->rec, .exclude_kernel = true, .precise_ip = rows[i].precise_ip);
		for (int sample = 0; sample < 40; sample++)
			rec_sample(vet->rec, .ip = sample ? 0x1000 : VET_KERNEL_BASE);
		vet_run(vet);
		assert_remedy(vet, CHECK, "ip", "Do not share");
		assert_int_equal(vet_remedy_says(vet, CHECK, "ip", ":upp"), rows[i].advised);
	}
}
