#include "builder/host.h"
#include "support/vet.h"

#define CHECK "counters-multiplexed"
#define SAMPLES 200
#define STEP_NSEC 1000000

struct counting {
	unsigned running_percent;
	bool group;
	bool migrates; /* between two CPUs, every ten samples */
	bool system_wide;
	uint64_t config;
};

static struct vet *run_counting(struct counting counting)
{
	struct vet *vet = vet_new();
	const uint64_t step = STEP_NSEC / 100 * counting.running_percent;
	uint64_t running[2] = { 0 };

	rec_event(vet->rec, .with = PERF_SAMPLE_READ, .config = counting.config,
		  .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
				 PERF_FORMAT_ID | (counting.group ? PERF_FORMAT_GROUP : 0),
		  .without = counting.system_wide ? 0 : PERF_SAMPLE_CPU);
	if (counting.system_wide)
		host_map_all_threads(vet->rec);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (uint32_t i = 1; i <= SAMPLES; i++) {
		const uint32_t cpu = counting.migrates ? i / 10 % 2 : 0;

		running[cpu] += step;
		running[!cpu] += counting.system_wide ? step : 0;
		vet->rec->cpu = cpu;
		rec_sample(vet->rec, .ip = 0x1000, .time_enabled = (uint64_t)i * STEP_NSEC,
			   .time_running = running[cpu], .counter_id = 500 + cpu);
	}
	vet_run(vet);
	return vet;
}
#define RUN(...) run_counting((struct counting){ .running_percent = __VA_ARGS__ })

TEST(a_counter_that_takes_turns_is_a_note)
{
	AUTO(vet) alone = RUN(25);
	AUTO(vet) leader = RUN(25, .group = true);
	AUTO(vet) always = RUN(100);

	assert_non_null(strstr(assert_only(alone, CHECK, PV_NOTE, SAMPLES)->message, "only 25%"));
	assert_non_null(strstr(assert_only(leader, CHECK, PV_NOTE, SAMPLES)->message, "only 25%"));
	assert_silent(always, CHECK);
	assert_outcome(always, CHECK, OUTCOME_PASSED);
}

TEST(time_on_another_cpu_is_not_held_against_a_counter)
{
	AUTO(vet) always = RUN(100, .migrates = true);
	AUTO(vet) half = RUN(50, .migrates = true);

	assert_silent(always, CHECK);
	assert_finding(half, CHECK, PV_NOTE, SAMPLES);
}

TEST(each_cpu_of_a_system_wide_recording_has_its_own_time)
{
	AUTO(vet) vet = RUN(50, .migrates = true, .system_wide = true);

	assert_non_null(strstr(assert_finding(vet, CHECK, PV_NOTE, SAMPLES)->message, "only 50%"));
}

TEST(a_task_may_have_been_on_another_kind_of_core)
{
	AUTO(vet) vet = RUN(25, .config = UINT64_C(4) << 32);

	assert_silent(vet, CHECK);
}
