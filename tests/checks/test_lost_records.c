#include "support/vet.h"

#define CHECK "lost-records"

static struct vet *with_samples(int count)
{
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < count; i++)
		rec_sample(vet->rec, .ip = 0x1000);
	return vet;
}

TEST(losses_are_judged_by_their_share)
{
	AUTO(vet) few = with_samples(191);
	AUTO(vet) many = with_samples(190);

	rec_lost(few->rec, 10);
	rec_lost(many->rec, 10);
	vet_run(few);
	vet_run(many);
	assert_only(few, CHECK, PV_NOTE, 10);
	assert_int_equal(assert_only(many, CHECK, PV_WARNING, 10)->total, 200);
}

TEST(the_closing_total_is_not_added_to_the_records_that_it_repeats)
{
	AUTO(vet) vet = with_samples(100);

	rec_lost(vet->rec, 30);
	rec_lost(vet->rec, 20);
	vet->rec->time = 0;
	rec_lost_samples(vet->rec, 70);
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 70);
}

TEST(a_total_of_0_and_what_a_filter_drops_are_no_loss)
{
	AUTO(vet) vet = with_samples(10);

	rec_lost_samples(vet->rec, 0);
	blob_u64(rec_begin(vet->rec), 500);
	rec_end(vet->rec, PERF_RECORD_LOST_SAMPLES, 0x8000);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(what_the_hardware_drops_is_counted_apart_and_no_buffer_is_advised)
{
	AUTO(vet) vet = with_samples(100);

	rec_lost(vet->rec, 30);
	rec_lost_samples(vet->rec, 20);
	vet_run(vet);
	assert_string_equal(assert_finding(vet, CHECK, PV_WARNING, 20)->cause, "hardware");
	assert_remedy_lacks(vet, CHECK, "hardware", "buffer");
	assert_remedy(vet, CHECK, "overrun", "larger buffer");
	assert_remedy_lacks(vet, CHECK, "overrun", "stack");
}

TEST(a_closing_total_with_no_overrun_is_not_blamed_on_the_buffer)
{
	AUTO(vet) vet = with_samples(40);

	vet->rec->time = 0;
	rec_lost_samples(vet->rec, 32);
	vet_run(vet);
	expect(vet, !(assert_only(vet, CHECK, PV_WARNING, 32)->examples[0].known & PV_AT_PID));
	assert_remedy_lacks(vet, CHECK, "unexplained", "-m ");
}
