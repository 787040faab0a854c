#include "support/vet.h"

#define CHECK "truncated-file"
#define SAMPLES 4

static void add_samples(struct rec *rec, uint64_t ret_ends[SAMPLES])
{
	for (size_t i = 0; i < SAMPLES; i++) {
		rec_sample(rec, .ip = 0x1000);
		ret_ends[i] = rec->size;
	}
}

TEST(a_file_cut_at_any_byte_is_one_finding_and_its_whole_samples_count)
{
	AUTO(vet) vet = vet_new();
	uint64_t ends[SAMPLES];

	add_samples(vet->rec, ends);

	AUTO(blob) file = rec_contents(vet->rec);

	vet_allow(vet, "unmapped-samples");
	while (file->size-- > 0) {
		g_autofree char *label = g_strdup_printf("%zu bytes", file->size);
		size_t whole = 0;

		while (whole < SAMPLES && ends[whole] <= file->size)
			whole++;
		vet->label = label;
		vet_run_bytes(vet, file);
		assert_only(vet, CHECK, PV_ERROR, 1);
		expect(vet, vet->result->samples == whole);
	}
}

TEST(a_killed_recorder_leaves_records_but_no_features)
{
	AUTO(vet) vet = vet_new(.killed = true);
	uint64_t ends[SAMPLES];

	add_samples(vet->rec, ends);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	assert_int_equal(vet->result->samples, SAMPLES);
	assert_null(vet->result->origin[ORIGIN_HOST]);

	rec_cut(vet->rec, ends[SAMPLES - 1] - 3);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	assert_int_equal(vet->result->samples, SAMPLES - 1);
}

TEST(a_pipe_may_end_after_any_record_but_not_inside_one)
{
	AUTO(vet) vet = vet_new(.pipe = true);
	uint64_t ends[SAMPLES];

	add_samples(vet->rec, ends);
	rec_cut(vet->rec, ends[2]);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);

	rec_cut(vet->rec, ends[2] - 1);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	assert_int_equal(vet->result->samples, 2);
}

TEST(a_cut_inside_trace_is_no_wrong_image)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 5000);
	rec_cut(vet->rec, tracing_flush(vet->tracing) + 1001);
	vet_supply(vet);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	expect(vet, vet->result->instructions > 0);
}

TEST(repair_is_offered_only_if_something_is_left)
{
	for (int samples = 0; samples < 2; samples++) {
		AUTO(vet) vet = vet_new(.killed = true);

		rec_comm(vet->rec, "app");
		if (samples)
			rec_sample(vet->rec, .ip = 0x1000);
		vet_run(vet);
		assert_int_equal(vet_remedy_says(vet, CHECK, "unfinished", "repair"), samples);
		assert_remedy(vet, CHECK, "unfinished", "SIGINT");
	}
}

TEST(a_lone_header_of_a_directory_needs_its_directory)
{
	AUTO(vet) vet = vet_new();

	blob_u64(rec_feature(vet->rec, REC_FEATURE_DIR_FORMAT), 1);
	rec_comm(vet->rec, "app");
	vet_run(vet);
	assert_remedy(vet, CHECK, "cut", "name the directory");
}
