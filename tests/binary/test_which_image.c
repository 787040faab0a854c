#include <string.h>

#include "support/vet.h"

#define OTHER_ID "0123456789012345678901234567890123456789"

static struct vet *stacks_of(struct vet *vet)
{
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .exclude_kernel = true);
	rec_map(vet->rec, &vet->file);
	rec_samples_of(vet->rec, &vet->run, 100);
	return vet;
}

static struct vet *app_new(void)
{
	struct vet *vet = vet_new();

	vet_program(vet, program_generate());
	return vet;
}

static void save_other_build(const char *root)
{
	AUTO(program) other = program_generate(.seed = 99);
	const struct objfile file = OBJFILE(other, .path = VET_APP, .build_id = OTHER_ID);

	objfile_save(&file, root);
}

static void assert_missing(struct vet *vet)
{
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
	expect(vet, vet->result->verified_percent == 0);
}

TEST(a_missing_image_is_a_skip_that_names_it)
{
	AUTO(vet) vet = stacks_of(app_new());

	assert_missing(vet);
	assert_non_null(strstr(vet_outcome(vet, "wrong-image")->skip_reason, VET_APP));
}

TEST(a_matching_image_is_found_under_symfs)
{
	AUTO(vet) vet = stacks_of(app_new());

	vet_supply(vet);
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->verified_percent == 100 && vet->result->images->len == 1);

	const struct image_share *share = vet->result->images->pdata[0];

	assert_string_equal(share->path, VET_APP);
	assert_string_equal(share->build_id, vet->file.build_id);
	assert_true(share->found);
}

TEST(a_matching_image_is_found_in_a_build_id_cache)
{
	AUTO(vet) vet = stacks_of(app_new());

	vet->file.path = "/somewhere/else";
	objfile_save_in_cache(&vet->file, vet->cache);
	vet_run(vet);
	assert_verified(vet);
}

TEST(an_old_cache_holds_the_file_itself_under_its_id)
{
	AUTO(vet) vet = stacks_of(app_new());
	g_autofree char *path =
		g_strdup_printf(".build-id/%.2s/%s", vet->file.build_id, vet->file.build_id + 2);

	vet->file.path = path;
	objfile_save(&vet->file, vet->cache);
	vet_run(vet);
	assert_verified(vet);
}

TEST(a_matching_image_is_found_at_its_path_on_this_host)
{
	AUTO(vet) vet = stacks_of(app_new());

	objfile_save(&vet->file, vet->host);
	vet_run(vet);
	assert_verified(vet);
}

TEST(another_build_under_symfs_is_an_error_even_if_a_cache_has_the_right_one)
{
	AUTO(vet) vet = stacks_of(app_new());

	save_other_build(vet->symfs);
	objfile_save_in_cache(&vet->file, vet->cache);
	vet_run(vet);

	const struct finding *finding = assert_only(vet, "wrong-image", PV_ERROR, ANY_COUNT);

	assert_string_equal(finding->cause, "build-id");
	assert_string_equal(finding->image, VET_APP);
	assert_string_equal(finding->build_id, vet->file.build_id);
	assert_non_null(strstr(finding->message, OTHER_ID));
}

TEST(of_several_roots_the_one_that_matches_wins)
{
	AUTO(vet) vet = stacks_of(app_new());

	save_other_build(vet->symfs);
	objfile_save(&vet->file, vet->second_symfs);
	vet_run(vet);
	assert_verified(vet);
}

TEST(another_file_at_the_path_on_this_host_is_only_a_missing_image)
{
	AUTO(vet) vet = stacks_of(app_new());

	save_other_build(vet->host);
	assert_missing(vet);
	assert_silent(vet, "wrong-image");
}

static void wait_for_file_times_to_advance(void)
{
	g_usleep(20000);
}

TEST(it_is_noted_as_replaced_if_the_recording_was_made_here)
{
	AUTO(vet) vet = stacks_of(app_new());

	rec_finish(vet->rec);
	wait_for_file_times_to_advance();
	save_other_build(vet->host);
	vet->job.this_host = REC_HOST;
	vet_run_fd(vet, rec_finish(vet->rec));
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
	assert_string_equal(assert_only(vet, "wrong-image", PV_NOTE, ANY_COUNT)->cause, "replaced");
}

TEST(a_file_that_was_there_before_has_not_replaced_that_of_a_container)
{
	AUTO(vet) vet = app_new();

	save_other_build(vet->host);
	wait_for_file_times_to_advance();
	vet->job.this_host = REC_HOST;
	assert_missing(stacks_of(vet));
	assert_silent(vet, "wrong-image");
}

TEST(without_a_build_id_only_symfs_is_trusted)
{
	AUTO(vet) vet = app_new();

	vet->file.build_id[0] = '\0';
	stacks_of(vet);
	objfile_save(&vet->file, vet->host);
	assert_missing(vet);
	vet_supply(vet);
	vet_run(vet);
	assert_verified(vet);
}

TEST(a_file_for_another_machine_is_no_candidate)
{
	AUTO(vet) vet = stacks_of(app_new());
	AUTO(program) x86 = program_generate(.family = CPU_X86_64);
	const struct objfile file = OBJFILE(x86, .path = VET_APP);

	objfile_save(&file, vet->symfs);
	assert_missing(vet);
}

TEST(the_image_and_not_the_header_says_what_the_instruction_set_is)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	vet_program(vet, program_generate());
	rec_decoded_branch_events(vet->rec);
	rec_map(vet->rec, &vet->file);
	rec_decoded_branches_of(vet->rec, &vet->run, 1000);
	vet_supply(vet);
	vet_run(vet);
	assert_verified(vet);
}

TEST(a_debug_file_has_no_code_to_compare)
{
	AUTO(vet) vet = stacks_of(app_new());

	vet->file.debug_only = true;
	vet_supply(vet);
	assert_missing(vet);
	vet->file.debug_only = false;
	objfile_save_in_cache(&vet->file, vet->cache);
	vet_run(vet);
	assert_verified(vet);
}

TEST(an_image_that_is_cut_short_or_no_elf_file_is_missing)
{
	const size_t sizes[] = { 0, 3, 40, 100, 0x210, 0x1100 };
	AUTO(vet) vet = stacks_of(app_new());
	AUTO(blob) elf = objfile_build(&vet->file);

	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		elf->size = sizes[i];
		blob_save(elf, vet->symfs, VET_APP);
		assert_missing(vet);
	}
}

TEST(a_short_build_id_matches_with_or_without_its_padding)
{
	static const char *const recorded[] = { "1122334455667788",
						"1122334455667788000000000000000000000000" };

	for (size_t i = 0; i < G_N_ELEMENTS(recorded); i++) {
		AUTO(vet) vet = app_new();

		g_strlcpy(vet->file.build_id, recorded[i], sizeof(vet->file.build_id));
		stacks_of(vet);
		vet->file.build_id[16] = '\0';
		vet_supply(vet);
		vet_run(vet);
		assert_verified(vet);
	}
}

TEST(a_build_id_that_only_starts_the_same_does_not_match)
{
	AUTO(vet) vet = stacks_of(app_new());

	vet->file.build_id[16] = '\0';
	vet_supply(vet);
	vet_run(vet);
	assert_string_equal(assert_only(vet, "wrong-image", PV_ERROR, ANY_COUNT)->cause,
			    "build-id");
}

TEST(position_independent_packed_and_stripped_images_are_verified)
{
	for (unsigned variant = 0; variant < 4; variant++) {
		AUTO(vet) vet = vet_new();

		vet_program(vet, program_generate(.base = 0x10640));
		vet->file.kind = OBJFILE_PIE;
		vet->file.packed = variant & 1;
		vet->file.stripped = variant & 2;
		vet->file.slide = vet->run.slide = 0xaaaab5e30000;
		stacks_of(vet);
		vet_supply(vet);
		vet_run(vet);
		assert_verified(vet);
		expect(vet, vet->result->verified_percent == 100);
	}
}

TEST(the_vdso_comes_from_the_build_id_cache)
{
	AUTO(vet) vet = vet_new();

	vet_program(vet, program_generate(.base = 0x400, .functions = 4));
	vet->file.kind = OBJFILE_VDSO;
	vet->file.path = "[vdso]";
	vet->file.slide = vet->run.slide = 0xffffb7ff0000;
	stacks_of(vet);
	objfile_save_in_cache(&vet->file, vet->cache);
	vet_run(vet);
	assert_verified(vet);
}

TEST(a_busy_library_cannot_pass_for_a_missing_target)
{
	AUTO(vet) vet = stacks_of(app_new());
	AUTO(program) library = program_generate(.seed = 5, .base = 0x7f0000001000);
	const struct objfile file = OBJFILE(library, .path = "/lib/libc.so.6");
	struct execution run = EXECUTION(library);

	rec_map(vet->rec, &file);
	rec_samples_of(vet->rec, &run, 300);
	objfile_save(&file, vet->symfs);
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->verified_percent > 74 && vet->result->verified_percent < 76);

	vet->job.targets = (const char *const[]){ "a?p", NULL };
	assert_missing(vet);
	vet->job.targets = (const char *const[]){ "/opt/*/nothing", NULL };
	vet_run(vet);
	expect(vet, vet_outcome(vet, "wrong-image")->outcome != OUTCOME_PASSED);
	vet->job.targets = (const char *const[]){ "nothing", "/lib/libc*", NULL };
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->verified_percent == 100);
}
