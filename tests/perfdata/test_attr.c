/* What an event's attr says of how it was recorded, and the sample layouts that it cannot show. */
#include "support/vet.h"

static void add_code(struct vet *vet)
{
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
}

TEST(the_recording_options_reach_checks_in_both_byte_orders)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		AUTO(vet) vet = vet_new(.big_endian = big_endian);
		const struct pv_event *event;

		rec_event(vet->rec, .period = 997, .freq = true, .precise_ip = 2, .build_id = true,
			  .use_clockid = true, .clockid = 4);
		rec_sample(vet->rec, .ip = 0x1010);
		vet_run(vet);
		event = &spy_sample(vet->seen, 0)->event;
		assert_int_equal(event->sample_period, 997);
		assert_int_equal(event->precise_ip, 2);
		assert_int_equal(event->clockid, 4);
		assert_true(event->freq && event->build_id && event->use_clockid);
		assert_false(event->enable_on_exec || event->mmap_data || event->defer_callchain);
	}
}

static struct vet *with_registers(bool big_endian)
{
	struct vet *vet = vet_new(.big_endian = big_endian);

	rec_event(vet->rec,
		  .with = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR,
		  .user_registers = 0x7, .interrupt_registers = 0x3, .user_stack_size = 64);
	add_code(vet);
	return vet;
}

TEST(simd_registers_are_stepped_over_in_the_samples_that_have_them)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		AUTO(vet) vet = with_registers(big_endian);

		rec_sample(vet->rec, .ip = 0x1010, .user_stack_used = 24, .simd_vectors = 32);
		rec_sample(vet->rec, .ip = 0x1010, .user_stack_used = 16);
		vet_run(vet);
		assert_silent(vet, "malformed-file");
		assert_int_equal(spy_sample(vet->seen, 0)->sample.user_stack_used, 24);
		assert_int_equal(spy_sample(vet->seen, 1)->sample.user_stack_used, 16);
	}
}

TEST(simd_registers_that_overrun_their_sample_are_malformed)
{
	AUTO(vet) vet = with_registers(false);

	rec_sample(vet->rec, .ip = 0x1010, .simd_vectors = 4, .surplus_bytes = -8);
	vet_run(vet);
	assert_finding(vet, "malformed-file", PV_ERROR, 1);
}
