#include "support/vet.h"

#define CHECK "unmapped-samples"
#define KERNEL UINT64_C(0xffffffff81000000)

/* So many of 200 samples are `odd`. */
static struct vet *run_with(const struct rec_sample *odd, int count, enum pv_consumer consumer)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 200; i++)
		rec_add_sample(vet->rec, i < count ? odd : &(struct rec_sample){ .ip = 0x1000 });
	vet->job.consumer = consumer;
	vet_run(vet);
	return vet;
}
#define RUN_WITH(count, consumer, ...) \
	run_with(&(struct rec_sample){ __VA_ARGS__ }, count, consumer)

TEST(addresses_outside_every_mapping_are_judged_by_rate)
{
	AUTO(vet) rare = RUN_WITH(1, PV_FOR_NONE, .ip = 0x2000);
	AUTO(vet) some = RUN_WITH(9, PV_FOR_NONE, .ip = 0x2000);
	AUTO(vet) many = RUN_WITH(10, PV_FOR_NONE, .ip = 0x2000);

	assert_silent(rare, CHECK);
	assert_only(some, CHECK, PV_NOTE, 9);
	assert_only(many, CHECK, PV_WARNING, 10);
}

TEST(guests_and_a_hidden_kernel_are_not_counted)
{
	AUTO(vet)
	guest = RUN_WITH(100, PV_FOR_NONE, .ip = 0x2000, .mode = PERF_RECORD_MISC_GUEST_USER);
	AUTO(vet) kernel = RUN_WITH(100, PV_FOR_NONE, .ip = KERNEL);

	assert_silent(guest, CHECK);
	assert_silent(kernel, CHECK);
	assert_finding(kernel, "kernel-map-hidden", PV_WARNING, 100);
}

TEST(autofdo_wants_every_frame_and_branch_of_95_percent_mapped)
{
	AUTO(vet)
	frame = RUN_WITH(11, PV_FOR_AUTOFDO, .ip = 0x1000, FRAMES(PERF_CONTEXT_USER, 0x1000, 0x7));
	AUTO(vet) branch = RUN_WITH(11, PV_FOR_AUTOFDO, .ip = 0x1000, BRANCHES(BR(KERNEL, 0x1000)));
	AUTO(vet)
	at_limit = RUN_WITH(10, PV_FOR_AUTOFDO, .ip = 0x1000, BRANCHES(BR(KERNEL, 0x1000)));
	AUTO(vet) for_bolt = RUN_WITH(100, PV_FOR_BOLT, .ip = 0x1000, BRANCHES(BR(KERNEL, 0x1000)));

	assert_non_null(strstr(assert_finding(frame, CHECK, PV_NOTE, 11)->message, "callchain"));
	assert_non_null(strstr(assert_finding(branch, CHECK, PV_NOTE, 11)->message, "branch"));
	assert_silent(at_limit, CHECK);
	assert_silent(for_bolt, CHECK);
}

TEST(context_markers_and_padding_are_no_addresses)
{
	AUTO(vet)
	vet = RUN_WITH(200, PV_FOR_AUTOFDO, .ip = 0x1000, FRAMES(PERF_CONTEXT_USER, 0x1000),
		       BRANCHES(BR(0x1010, 0x1000), BR(0, 0)));

	assert_silent(vet, CHECK);
}

TEST(samples_count_by_their_periods)
{
	for (uint64_t period = 1; period <= 1000000; period *= 1000000) {
		AUTO(vet) vet = vet_new();

		rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
		for (int i = 0; i < 100; i++)
			rec_sample(vet->rec, .ip = i < 3 ? 0x9000 : 0x1000,
				   .period = i < 3 ? period : 100000);
		vet_run(vet);
		if (period == 1)
			assert_silent(vet, CHECK);
		else
			assert_only(vet, CHECK, PV_WARNING, 3);
	}
}

TEST(the_remedy_names_the_cause_that_the_recording_shows)
{
	for (int lost = 0; lost < 2; lost++) {
		AUTO(vet) vet = vet_new();

		rec_lost(vet->rec, (uint64_t)lost);
		rec_sample(vet->rec, .ip = 0x1000);
		vet_run(vet);
		assert_remedy(vet, CHECK, "ip", lost ? "lost-records" : "/proc/PID/maps");
	}
}
