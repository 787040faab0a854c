#include "support/vet.h"

#define CHECK "kernel-map-hidden"
#define KERNEL UINT64_C(0xffffffff81000000)

static struct vet *run_kernel(const struct rec_mmap *kernel, int percent)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	if (kernel)
		rec_add_mmap(vet->rec, kernel);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = i < percent ? KERNEL : 0x1000);
	vet_run(vet);
	return vet;
}
#define KERNEL_AT(address)                                     \
	(&(struct rec_mmap){ .path = "[kernel.kallsyms]_text", \
			     .start = (address),               \
			     .size = 0x1000,                   \
			     .file_offset = (address) })

TEST(no_mapping_and_one_without_an_address_are_alike)
{
	AUTO(vet) absent = run_kernel(NULL, 5);
	AUTO(vet) hidden = run_kernel(KERNEL_AT(0), 5);

	assert_only(absent, CHECK, PV_WARNING, 5);
	assert_only(hidden, CHECK, PV_WARNING, 5);
	hidden->job.targets = (const char *const[]){ "app", NULL };
	vet_run(hidden);
	assert_only(hidden, CHECK, PV_NOTE, 5);
}

TEST(a_known_address_or_a_few_samples_are_fine)
{
	AUTO(vet) known = run_kernel(KERNEL_AT(KERNEL), 50);
	AUTO(vet) few = run_kernel(NULL, 4);

	assert_silent(known, CHECK);
	assert_outcome(known, CHECK, OUTCOME_PASSED);
	assert_silent(few, CHECK);
}

static struct vet *run_second_event(int its_samples)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = "cycles");
	rec_event(vet->rec, .name = "cache-misses", .config = PERF_COUNT_HW_CACHE_MISSES);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < its_samples; i++)
		rec_sample(vet->rec, .ip = i % 4 ? KERNEL : 0x1000);
	vet->rec->event = 0;
	for (int i = 0; i < 2000; i++)
		rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	return vet;
}

TEST(each_event_with_enough_samples_is_a_profile_of_its_own)
{
	AUTO(vet) enough = run_second_event(40);
	AUTO(vet) rare = run_second_event(8);

	assert_non_null(strstr(assert_only(enough, CHECK, PV_WARNING, 30)->message,
			       "(75% of the profile of cache-misses)"));
	assert_silent(rare, CHECK);
}

TEST(the_mapping_that_perf_inject_rewrites_has_an_address_though_no_offset)
{
	struct rec_mmap rewritten = *KERNEL_AT(KERNEL);

	rewritten.file_offset = 0;

	AUTO(vet) vet = run_kernel(&rewritten, 50);

	assert_silent(vet, CHECK);
}

/* Half of the few samples of `little` are in the kernel, and one in fifty of `big`. */
static struct vet *run_two_pmus(const struct rec_event *big, const struct rec_event *little)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_add_event(vet->rec, big);
	rec_add_event(vet->rec, little);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 40; i++)
		rec_sample(vet->rec, .ip = i % 2 ? KERNEL : 0x1000, .period = 10);
	vet->rec->event = 0;
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = i % 50 ? 0x1000 : KERNEL, .period = 100000);
	vet_run(vet);
	return vet;
}

TEST(the_same_event_on_two_kinds_of_core_is_one_profile)
{
	const struct rec_event generic[] = {
		{ .name = "cycles", .config = UINT64_C(4) << 32 },
		{ .name = "cycles", .config = UINT64_C(8) << 32 },
		{ .name = "instructions",
		  .config = UINT64_C(8) << 32 | PERF_COUNT_HW_INSTRUCTIONS },
	};
	const struct rec_event named[] = {
		{ .name = "armv8_cortex_a72/br_mis_pred/", .type = 8, .config = 0x10 },
		{ .name = "armv8_cortex_a53/br_mis_pred/", .type = 9, .config = 0x10 },
		{ .name = "armv8_cortex_a53/l1d_cache/", .type = 9, .config = 4 },
	};
	AUTO(vet) same_generic = run_two_pmus(&generic[0], &generic[1]);
	AUTO(vet) other_generic = run_two_pmus(&generic[0], &generic[2]);
	AUTO(vet) same_named = run_two_pmus(&named[0], &named[1]);
	AUTO(vet) other_named = run_two_pmus(&named[0], &named[2]);

	assert_silent(same_generic, CHECK);
	assert_silent(same_named, CHECK);
	assert_finding(other_generic, CHECK, PV_WARNING, 22);
	assert_finding(other_named, CHECK, PV_WARNING, 22);
}
