#include <string.h>

#include "support/vet.h"

static enum result_state state_requiring(struct vet *vet, enum integrity required)
{
	vet->job.required_integrity = required;
	vet_run(vet);
	return vet->result->state;
}

TEST(a_finished_file_is_judged_however_it_arrived)
{
	AUTO(vet) vet = vet_new();

	rec_sample(vet->rec, .ip = 0x1000);
	assert_int_equal(state_requiring(vet, INTEGRITY_WHOLE), RESULT_JUDGED);
}

TEST(an_unfinished_file_is_judged_only_once_it_has_settled)
{
	AUTO(vet) vet = vet_new(.killed = true);

	rec_sample(vet->rec, .ip = 0x1000);
	assert_int_equal(state_requiring(vet, INTEGRITY_WHOLE), RESULT_UNSETTLED);
	assert_int_equal(state_requiring(vet, INTEGRITY_MALFORMED), RESULT_UNSETTLED);
	assert_int_equal(state_requiring(vet, INTEGRITY_TRUNCATED), RESULT_JUDGED);
}

TEST(a_file_that_is_still_being_copied_is_unsettled)
{
	AUTO(vet) vet = vet_new();

	rec_sample(vet->rec, .ip = 0x1000);
	rec_finish(vet->rec);
	for (uint64_t size = vet->rec->size; size > 0;) {
		size = size * 9 / 10;
		rec_cut(vet->rec, size);
		assert_int_equal(state_requiring(vet, INTEGRITY_WHOLE), RESULT_UNSETTLED);
	}
}

TEST(a_pipe_mode_file_has_no_end_mark_so_it_waits_for_a_rename)
{
	AUTO(vet) vet = vet_new(.pipe = true);

	rec_sample(vet->rec, .ip = 0x1000);
	assert_int_equal(state_requiring(vet, INTEGRITY_WHOLE), RESULT_UNSETTLED);
	assert_int_equal(state_requiring(vet, INTEGRITY_MALFORMED), RESULT_JUDGED);
}

TEST(the_recording_id_follows_every_part_of_the_content)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 1000);

	const uint64_t in_trace = tracing_flush(vet->tracing) + 200;

	vet_run(vet);

	g_autofree char *original = g_strdup(vet->result->recording_id);
	AUTO(blob) file = rec_contents(vet->rec);
	const size_t places[] = { 60, in_trace, file->size - 1 };

	assert_int_equal(strlen(original), 32);
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		file->data[places[i]] ^= 2;
		vet_run_bytes(vet, file);
		assert_string_not_equal(vet->result->recording_id, original);
		file->data[places[i]] ^= 2;
	}
	vet_run_bytes(vet, file);
	assert_string_equal(vet->result->recording_id, original);
}

TEST(every_check_gets_an_outcome_and_every_skip_a_reason)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 1000);
	vet_run(vet);
	for (const struct pv_check *const *check = builtin_checks; *check; check++) {
		const struct check_outcome *outcome = vet_outcome(vet, (*check)->id);

		assert_int_equal(outcome->outcome == OUTCOME_SKIPPED, outcome->skip_reason != NULL);
	}
}

TEST(of_several_builds_under_one_path_the_worst_finding_stands_whole)
{
	static const struct {
		const char *build_id;
		int samples;
	} builds[] = {
		{ "1111111111111111111111111111111111111111", 20 },
		{ "2222222222222222222222222222222222222222", 50 },
		{ "3333333333333333333333333333333333333333", 30 },
	};
	AUTO(vet) vet = vet_new();

	vet_program(vet, program_generate(.functions = 4));
	vet_supply(vet);
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		vet->rec->pid++;
		rec_add_mmap(vet->rec, &(struct rec_mmap){ .path = VET_APP,
							   .start = 0x1000,
							   .size = 0x1000,
							   .build_id = builds[i].build_id });
		for (int k = 0; k < builds[i].samples; k++)
			rec_sample(vet->rec, .ip = 0x1000);
	}
	vet_run(vet);

	const struct finding *finding = assert_only(vet, "wrong-image", PV_ERROR, 50);

	assert_int_equal(finding->total, 100);
	assert_string_equal(finding->build_id, builds[1].build_id);
	expect(vet, g_str_has_suffix(finding->message, "2222 (the worst of several like it)"));
}

static void note_progress(void *context, double fraction)
{
	double *last = context;

	assert_true(fraction >= *last && fraction <= 1);
	*last = fraction;
}

TEST(progress_only_rises)
{
	AUTO(vet) vet = vet_new();
	double last = 0;

	vet->job.progress = note_progress;
	vet->job.progress_context = &last;
	vet_trace(vet);
	for (int i = 0; i < 20; i++) {
		rec_samples_of(vet->rec, &vet->run, 2000);
		etm_run(vet->etm, &vet->run, 10000);
		tracing_flush(vet->tracing);
	}
	vet_run(vet);
	assert_true(last > 0.5);
}

TEST(an_architecture_whose_name_is_not_utf8_is_still_judged)
{
	AUTO(vet) vet = vet_new(.arch = "aarc\xfd");

	rec_sample(vet->rec, .ip = REC_PLACEHOLDER);
	vet_run(vet);
	assert_finding(vet, "deadbeef-address", PV_WARNING, 1);
}

/* The sanitizers do most of the judging here. Trace is left alone, as it can crash OpenCSD. */
TEST(garbage_anywhere_in_a_file_gets_a_verdict_or_a_reason)
{
	for (unsigned variant = 0; variant < 3; variant++) {
		AUTO(vet) vet = vet_new(.pipe = variant == 1, .big_endian = variant == 2);
		struct dice dice = { variant };

		vet_program(vet, program_generate(.functions = 4));
		rec_event(vet->rec, .pmu = "cpu", .group_size = 2, .with = PERF_SAMPLE_CALLCHAIN);
		rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_READ);
		rec_exec(vet->rec, "app");
		rec_map(vet->rec, &vet->file);
		rec_fork(vet->rec, 7, 7);
		rec_text_poke(vet->rec, VET_KERNEL_BASE, "00", "01");
		rec_ksymbol(vet->rec, "bpf_prog", VET_KERNEL_BASE, 64);
		rec_lost(vet->rec, 1);
		rec_throttle(vet->rec, 1);
		rec_unthrottle(vet->rec, 1);
		rec_samples_of(vet->rec, &vet->run, 1);
		vet_supply(vet);
		for (int i = 0; i < 500; i++) {
			AUTO(blob) file = rec_contents(vet->rec);
			const size_t size = 1U << dice_below(&dice, 4);
			const size_t offset =
				dice_below(&dice, (uint32_t)(file->size / size)) * size;

			blob_set(file, offset, (uint64_t)dice_below(&dice, 64) - 32, size);
			vet_run_bytes(vet, file);
			expect(vet, (vet->result->state == RESULT_JUDGED) == !vet->result->error);
		}
	}
}
