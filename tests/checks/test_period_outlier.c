#include "support/vet.h"

#define CHECK "period-outlier"
#define STEADY UINT64_C(750000)

struct periods {
	int count;
	uint64_t period;
};

static struct vet *run_periods(uint32_t type, const struct periods *periods)
{
	struct vet *vet = vet_new();

	rec_event(vet->rec, .type = type);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (; periods->count; periods++)
		for (int i = 0; i < periods->count; i++)
			rec_sample(vet->rec, .ip = 0x1000, .period = periods->period);
	vet_run(vet);
	return vet;
}
#define RUN(type, ...) run_periods(type, (const struct periods[]){ __VA_ARGS__, { 0 } })

TEST(a_few_samples_with_most_of_the_weight_are_named)
{
	AUTO(vet) one = RUN(0, { 6, 1 }, { 1000, STEADY }, { 1, UINT64_MAX });
	AUTO(vet) three = RUN(0, { 1, STEADY << 20 }, { 1000, STEADY }, { 2, STEADY << 10 });

	assert_string_equal(assert_only(one, CHECK, PV_WARNING, 1)->examples[0].detail,
			    "its period is 18,446,744,073,709,551,615");
	assert_only(three, CHECK, PV_WARNING, 3);
}

TEST(an_outlier_with_a_small_share_is_harmless)
{
	AUTO(vet) vet = RUN(0, { 1000, STEADY }, { 1, 500 * STEADY });

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(the_start_of_many_counters_is_normal)
{
	AUTO(vet) vet = RUN(0, { 512, 1 }, { 128, 200 }, { 3, STEADY });

	assert_silent(vet, CHECK);
}

TEST(a_busy_moment_on_an_idle_machine_is_normal)
{
	AUTO(vet) vet = RUN(0, { 1000, 2000 }, { 30, 20000 }, { 10, 200000 }, { 10, STEADY });

	assert_silent(vet, CHECK);
}

TEST(the_period_of_a_tracepoint_is_a_measurement)
{
	AUTO(vet) vet = RUN(PERF_TYPE_TRACEPOINT, { 1000, STEADY }, { 1, STEADY << 20 });

	assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
}
