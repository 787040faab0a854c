#include "support/vet.h"

#define CHECK "impossible-forward-range"

#define MIB 0x100000

/* So many of 1,000 stacks have a range from 0x1100 to `end`. */
static struct vet *run_ranges(uint64_t end, int count)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/lib/other.so", .start = 0x2000, .size = 0x1000);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x3000, .size = UINT64_C(4) * MIB,
		 .file_offset = 0x2000);
	for (int i = 0; i < 1000; i++)
		rec_sample(vet->rec, .ip = 0x1000,
			   BRANCHES(BR(i < count ? end : 0x1200, 0x1000), BR(0x1010, 0x1100)));
	vet_run(vet);
	return vet;
}

TEST(a_range_over_1_mib_or_into_another_image_is_judged_by_rate)
{
	AUTO(vet) far = run_ranges(0x1101 + MIB, 10);
	AUTO(vet) other_image = run_ranges(0x2010, 10);
	AUTO(vet) few = run_ranges(0x2010, 9);

	assert_only(far, CHECK, PV_WARNING, 10);
	assert_only(other_image, CHECK, PV_WARNING, 10);
	assert_only(few, CHECK, PV_NOTE, 9);
}

TEST(long_code_in_one_image_may_span_its_mappings)
{
	AUTO(vet) vet = run_ranges(0x1100 + MIB, 1000);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}
