#include "support/vet.h"

#define CHECK "aux-data-loss"
#define COLLISION 0x08

/* So many of ten runs have the flags. */
static struct vet *runs(uint64_t flags, int count, bool snapshot)
{
	struct vet *vet = vet_new();

	vet_trace(vet, .snapshot = snapshot);
	for (int i = 0; i < 10; i++) {
		etm_run(vet->etm, &vet->run, 10);
		vet->tracing->aux_flags = i < count ? flags : 0;
		tracing_flush(vet->tracing);
	}
	return vet;
}

TEST(truncated_and_partial_runs_are_judged_by_rate_and_count)
{
	AUTO(vet) few = runs(PERF_AUX_FLAG_TRUNCATED, 2, false);
	AUTO(vet) many = runs(PERF_AUX_FLAG_PARTIAL, 3, false);

	vet_run(few);
	vet_run(many);
	assert_only(few, CHECK, PV_NOTE, 2);
	assert_only(many, CHECK, PV_WARNING, 3);
}

TEST(a_run_whose_bytes_the_file_lacks_is_a_warning)
{
	AUTO(vet) vet = runs(0, 0, false);

	rec_aux(vet->rec, 0x100000, 0x100, 0);
	vet_run(vet);
	assert_string_equal(assert_only(vet, CHECK, PV_WARNING, 1)->cause, "missing");
}

TEST(an_overflow_in_the_trace_is_a_note)
{
	AUTO(vet) vet = runs(0, 0, false);

	etm_run(vet->etm, &vet->run, 10);
	etm_overflow(vet->etm);
	etm_run(vet->etm, &vet->run, 10);
	vet_run(vet);
	assert_string_equal(assert_only(vet, CHECK, PV_NOTE, 1)->cause, "overflow");
}

TEST(collisions_snapshots_and_empty_runs_are_routine)
{
	AUTO(vet) collisions = runs(COLLISION, 10, false);
	AUTO(vet) snapshots = runs(0, 0, true);

	rec_aux(collisions->rec, 0x100000, 0, COLLISION);
	rec_aux(snapshots->rec, 0x100000, 0x100, PERF_AUX_FLAG_OVERWRITE);
	vet_run(collisions);
	vet_run(snapshots);
	assert_silent(collisions, CHECK);
	assert_silent(snapshots, CHECK);
	assert_outcome(snapshots, CHECK, OUTCOME_PASSED);
}

TEST(an_empty_truncated_record_is_how_trbe_says_that_its_buffer_was_full)
{
	AUTO(vet) vet = runs(COLLISION, 10, false);
	AUTO(vet) snapshots = runs(0, 0, true);

	for (int i = 0; i < 4; i++) {
		rec_aux(vet->rec, 0x100000, 0, PERF_AUX_FLAG_TRUNCATED);
		rec_aux(snapshots->rec, 0x100000, 0,
			PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_OVERWRITE);
	}
	vet_run(vet);
	vet_run(snapshots);
	assert_int_equal(assert_only(vet, CHECK, PV_WARNING, 4)->total, 10);
	assert_silent(snapshots, CHECK);
}

TEST(the_advised_buffer_is_larger_than_the_one_that_was_used)
{
	AUTO(vet) vet = runs(PERF_AUX_FLAG_TRUNCATED, 3, false);

	rec_aux(vet->rec, 0x100000, 256 << 20, 0);
	vet_run(vet);
	assert_remedy(vet, CHECK, "truncated", "-m ,1024M");
}
