#include "support/vet.h"

#define CHECK "build-id-missing"

#define ID "1122334455667788990011223344556677889900"

static struct vet *sampled(const char *path, const char *id_in_mapping)
{
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = path, .start = 0x1000, .size = 0x1000,
		 .build_id = id_in_mapping);
	rec_mmap(vet->rec, .path = "/lib/idle.so", .start = 0x2000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0x1000);
	return vet;
}

TEST(it_is_a_note_unless_a_converter_needs_that_image)
{
	AUTO(vet) vet = sampled(VET_APP, NULL);

	vet->job.consumer = PV_FOR_BOLT;
	vet_run(vet);
	assert_string_equal(assert_finding(vet, CHECK, PV_NOTE, 1)->image, VET_APP);
	vet->job.targets = (const char *const[]){ "app", NULL };
	vet_run(vet);
	assert_finding(vet, CHECK, PV_WARNING, 1);
}

TEST(an_id_in_the_table_or_the_mapping_will_do_and_idle_images_need_none)
{
	AUTO(vet) in_table = sampled(VET_APP, NULL);
	AUTO(vet) in_mapping = sampled(VET_APP, ID);

	rec_build_id(in_table->rec, VET_APP, ID);
	vet_run(in_table);
	vet_run(in_mapping);
	assert_silent(in_table, CHECK);
	assert_silent(in_mapping, CHECK);
	assert_outcome(in_mapping, CHECK, OUTCOME_PASSED);
}

TEST(anonymous_code_has_none_and_a_cut_file_has_lost_its_own)
{
	AUTO(vet) anonymous = sampled("//anon", NULL);
	AUTO(vet) cut = sampled(VET_APP, NULL);

	rec_cut(cut->rec, cut->rec->size);
	vet_run(anonymous);
	vet_run(cut);
	assert_silent(anonymous, CHECK);
	assert_silent(cut, CHECK);
}

TEST(the_remedy_is_for_whichever_step_left_it_out)
{
	static const struct {
		bool asked, supplied, linked;
		const char *advised, *not_advised;
	} rows[] = {
		{ false, true, true, "--buildid-mmap", "-Wl," },
		{ false, true, false, "-Wl,--build-id", "--buildid-mmap" },
		{ true, false, false, "-Wl,--build-id", "--buildid-mmap" },
		{ true, true, true, "Record again", "--buildid-mmap" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(vet) vet = vet_new();
		const char *remedy;

		rec_event(vet->rec, .build_id = rows[i].asked);
		vet_assemble(vet, "main: nop; b main");

		const struct rec_mmap mapping = objfile_mapping(&vet->file);

		rec_add_mmap(vet->rec, &mapping);
		rec_sample(vet->rec, .ip = 0x401000);
		if (!rows[i].linked)
			vet->file.build_id[0] = '\0';
		if (rows[i].supplied)
			vet_supply(vet);
		vet_run(vet);
		remedy = assert_finding(vet, CHECK, PV_NOTE, 1)->remedy;
		expect(vet,
		       strstr(remedy, rows[i].advised) && !strstr(remedy, rows[i].not_advised));
	}
}

TEST(only_a_file_that_fits_the_branches_is_offered_for_its_build_id)
{
	for (int wrong = 0; wrong < 2; wrong++) {
		AUTO(vet) vet = vet_new();
		AUTO(program) other = program_generate(.seed = 2);

		vet_program(vet, program_generate(.seed = 1));
		rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);

		struct objfile unidentified = vet->file;

		unidentified.build_id[0] = '\0';
		rec_map(vet->rec, &unidentified);
		rec_samples_of(vet->rec, &vet->run, 200);
		if (wrong)
			vet->file.program = other;
		vet_supply(vet);
		vet->job.consumer = PV_FOR_AUTOFDO;
		vet_run(vet);
		assert_int_equal(vet_remedy_says(vet, CHECK, "absent", "perfvet repair"), !wrong);
	}
}
