#include "support/vet.h"

#define CHECK "timestamp-overflow"

/* 4,000 instructions, and then the first timestamp. */
static struct vet *first_timestamp(uint64_t time, bool with_image)
{
	struct vet *vet = vet_new();

	vet_assemble(vet, "main: nop; nop; nop; b main");
	vet_trace(vet);
	vet->etm->options.no_timestamps = true;
	etm_run(vet->etm, &vet->run, 1000);
	etm_timestamp(vet->etm, time);
	if (with_image)
		vet_supply(vet);
	vet_run(vet);
	return vet;
}

TEST(a_first_timestamp_must_leave_room_for_the_instructions_before_it)
{
	AUTO(vet) too_small = first_timestamp(399, true);
	AUTO(vet) enough = first_timestamp(4000, true);

	assert_only(too_small, CHECK, PV_WARNING, 1);
	assert_sound(enough);
	assert_outcome(enough, CHECK, OUTCOME_PASSED);
}

TEST(without_an_image_the_branches_are_a_lower_bound)
{
	AUTO(vet) too_small = first_timestamp(99, false);
	AUTO(vet) undecidable = first_timestamp(1000, false);

	assert_only(too_small, CHECK, PV_WARNING, 1);
	assert_sound(undecidable);
}

static struct vet *two_timestamps(uint64_t first, uint64_t second, bool narrow_clock)
{
	struct vet *vet = vet_new();

	vet_trace(vet, .etm.narrow_clock = narrow_clock);
	vet->etm->time = first;
	etm_run(vet->etm, &vet->run, 1);
	etm_timestamp(vet->etm, second);
	vet_run(vet);
	return vet;
}

TEST(trace_time_may_stand_still_but_not_fall)
{
	AUTO(vet) falls = two_timestamps(5000000, 4000000, false);
	AUTO(vet) stands = two_timestamps(5000000, 5000000, false);

	assert_only(falls, CHECK, PV_WARNING, 1);
	assert_silent(stands, CHECK);
}

TEST(a_48_bit_counter_that_passes_its_top_is_a_note)
{
	const uint64_t near_top = (UINT64_C(1) << 48) - 100;
	AUTO(vet) narrow = two_timestamps(near_top, 5000, true);
	AUTO(vet) wide = two_timestamps(near_top, 5000, false);

	assert_only(narrow, CHECK, PV_NOTE, 1);
	assert_only(wide, CHECK, PV_WARNING, 1);
}

TEST(time_need_not_rise_from_one_cpu_or_fragment_to_the_next)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet, .cpus = 2);
	vet->tracing->cpu[1]->time = REC_START_TIME / 2;
	etm_run(vet->tracing->cpu[0], &vet->run, 1000);
	etm_run(vet->tracing->cpu[1], &vet->run, 1000);
	tracing_flush(vet->tracing);
	vet->etm->time = REC_START_TIME / 4;
	etm_run(vet->etm, &vet->run, 1000);
	vet_run(vet);
	assert_silent(vet, CHECK);
}

static void sample_at(struct vet *vet, uint64_t time)
{
	vet->rec->time = time;
	rec_sample(vet->rec, .ip = 0x1000);
}

TEST(a_sample_time_that_wrapped_below_zero_is_a_warning)
{
	AUTO(vet) vet = vet_new();

	sample_at(vet, REC_START_TIME);
	sample_at(vet, (uint64_t)-12345);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 1);
	assert_remedy_lacks(vet, CHECK, "samples", "trace");
}

TEST(disorder_no_time_and_off_cpu_times_are_normal)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "cycles");
	rec_event(vet->rec, .name = "offcpu-time", .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_BPF_OUTPUT);
	sample_at(vet, UINT64_C(0xffffffff00000000));
	sample_at(vet, UINT64_C(0xffffffff00000001));
	vet->rec->event = 0;
	sample_at(vet, REC_START_TIME);
	sample_at(vet, REC_START_TIME - 5000000);
	sample_at(vet, UINT64_MAX);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}
