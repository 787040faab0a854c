#include "support/vet.h"

#define CHECK "deadbeef-address"

TEST(a_placeholder_target_is_charged_to_this_check_alone)
{
	AUTO(vet) vet = vet_new();

	rec_decoded_branch_events(vet->rec);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);

	const uint64_t first = rec_sample(vet->rec, .ip = 0x1010, .addr = REC_PLACEHOLDER);

	for (int i = 0; i < 7; i++) {
		rec_sample(vet->rec, .ip = 0x1020, .addr = 0x1000);
		rec_sample(vet->rec, .ip = 0x1010, .addr = REC_PLACEHOLDER);
	}
	vet_run(vet);

	const struct finding *finding = assert_only(vet, CHECK, PV_WARNING, 8);

	assert_int_equal(finding->example_count, PV_MAX_EXAMPLES);
	assert_int_equal(finding->examples[0].offset, first);
	assert_silent(vet, "unmapped-samples");
	assert_silent(vet, "kernel-address-in-user-profile");
}

TEST(a_message_agrees_with_a_count_of_one)
{
	AUTO(vet) vet = vet_new();

	rec_sample(vet->rec, .ip = REC_PLACEHOLDER);
	vet_run(vet);
	assert_string_equal(assert_only(vet, CHECK, PV_WARNING, 1)->message,
			    "1 of 1 sample has 0xdeadbeefdeadbeef as a code address");
}

TEST(it_is_found_in_ip_and_in_either_end_of_a_branch)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_sample(vet->rec, .ip = REC_PLACEHOLDER);
	rec_sample(vet->rec, .ip = 0x1000, BRANCHES(BR(REC_PLACEHOLDER, 0x1000)));
	rec_sample(vet->rec, .ip = 0x1000, BRANCHES(BR(0x1000, REC_PLACEHOLDER)));
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 3);
}

TEST(poison_in_data_addresses_registers_and_frames_is_the_programs_own)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "page-faults", .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_PAGE_FAULTS, .period = 1, .user_registers = 0xff,
		  .with = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CALLCHAIN);
	rec_sample(vet->rec, .ip = 0x1000, .addr = REC_PLACEHOLDER,
		   FRAMES(PERF_CONTEXT_USER, 0x1000, REC_PLACEHOLDER));
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(the_32_bit_pattern_is_an_address_like_any_other)
{
	AUTO(vet) vet = vet_new(.arch = "i686");

	rec_mmap(vet->rec, .path = VET_APP, .start = 0xdead0000, .size = 0x10000);
	rec_sample(vet->rec, .ip = 0xdeadbeef);
	vet_run(vet);
	assert_silent(vet, CHECK);
}
