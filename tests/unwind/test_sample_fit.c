#include "support/stacks.h"

#define CHECK "wrong-image"

enum recorded_id {
	NO_ID,
	ID_OF_SUPPLIED,
	ID_OF_OTHER
};

/* `ran` is sampled all over its leaf, and `supplied` is under --symfs. */
static struct vet *sample(struct framed *ran, struct framed *supplied, enum recorded_id id,
			  unsigned distinct)
{
	const bool a64 = ran->program->family == CPU_A64;
	struct vet *vet = vet_new(.arch = a64 ? "aarch64" : "x86_64");
	const struct rec_mmap mapping = objfile_mapping(&ran->file);

	rec_event(vet->rec, .with = a64 ? PERF_SAMPLE_CALLCHAIN : 0);
	if (id != NO_ID)
		rec_build_id(vet->rec, VET_APP,
			     id == ID_OF_SUPPLIED ? supplied->file.build_id : "abcdef12");
	rec_add_mmap(vet->rec, &mapping);
	for (unsigned i = 0; i < 40; i++) {
		const uint64_t ip =
			framed_instruction(ran, a64 ? "framed" : "leaf", a64 ? 5 : i % distinct);

		rec_sample(vet->rec, .ip = ip,
			   FRAMES(PERF_CONTEXT_USER, ip, framed_return(ran, "framed", 1),
				  framed_return(ran, "framed", 0),
				  framed_return(ran, "main", i % 2),
				  framed_return(ran, "libc_start", 0)));
	}
	objfile_save(&supplied->file, vet->symfs);
	vet_allow(vet, "build-id-missing");
	vet_run(vet);
	return vet;
}

X86_TEST(samples_alone_prove_a_binary_unless_they_are_at_too_few_addresses)
{
	AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, 0);
	AUTO(vet) spread = sample(app, app, NO_ID, 7);
	AUTO(vet) narrow = sample(app, app, NO_ID, 2);

	assert_verified(spread);
	assert_float_equal(spread->result->compared_percent, 100, 0);
	assert_sound(narrow);
	assert_outcome(narrow, CHECK, OUTCOME_SKIPPED);
}

X86_TEST(samples_inside_instructions_convict_a_file_that_has_the_recorded_build_id)
{
	AUTO(framed) ran = framed_new(CPU_X86_64, VET_APP, 2);
	AUTO(framed) on_host = framed_new(CPU_X86_64, VET_APP, 0);
	AUTO(vet) vet = sample(ran, on_host, ID_OF_SUPPLIED, 7);
	AUTO(vet) one_address = sample(ran, on_host, ID_OF_SUPPLIED, 1);
	const struct finding *finding = assert_only(vet, CHECK, PV_ERROR, 40);

	assert_string_equal(finding->cause, "samples");
	assert_non_null(strstr(finding->message, "not of the file that ran"));
	assert_non_null(strstr(finding->remedy, "--buildid-mmap"));
	assert_sound(one_address);
}

TEST(return_addresses_prove_and_convict_on_aarch64)
{
	AUTO(framed) ran = framed_new(CPU_A64, VET_APP, 0);
	AUTO(framed) rebuilt = framed_new(CPU_A64, VET_APP, 8);
	AUTO(vet) right = sample(ran, ran, NO_ID, 1);
	AUTO(vet) wrong = sample(ran, rebuilt, NO_ID, 1);

	assert_verified(right);
	assert_only(wrong, CHECK, PV_ERROR, ANY_COUNT);
	assert_true(wrong->result->rooted_percent < 0);
}

X86_TEST(a_build_id_from_the_table_is_not_said_to_have_run)
{
	AUTO(framed) ran = framed_new(CPU_X86_64, VET_APP, 0);
	AUTO(framed) rebuilt = framed_new(CPU_X86_64, VET_APP, 2);
	AUTO(vet) fits = sample(ran, ran, ID_OF_OTHER, 7);
	AUTO(vet) differs = sample(ran, rebuilt, ID_OF_OTHER, 7);
	const char *message = assert_only(fits, CHECK, PV_ERROR, 40)->message;

	assert_non_null(strstr(message, "that build-id may be wrong"));
	assert_null(strstr(message, "the one that ran"));
	assert_null(strstr(assert_only(differs, CHECK, PV_ERROR, 40)->message, "may be wrong"));
}

static struct vet *map_pages(uint64_t code_pages, uint64_t mapped_pages, bool rest_is_anonymous)
{
	AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, 0);
	struct vet *vet = vet_new(.arch = "x86_64");
	struct rec_mmap mapping = objfile_mapping(&app->file);

	blob_fill(app->program->code, 0xcc, code_pages * 0x1000 - app->program->code->size);
	mapping.size = mapped_pages * 0x1000;
	rec_build_id(vet->rec, VET_APP, app->file.build_id);
	rec_add_mmap(vet->rec, &mapping);
	if (rest_is_anonymous)
		rec_mmap(vet->rec, .path = "//anon", .start = mapping.start + mapping.size,
			 .size = 0x10000);
	for (int i = 0; i < 20; i++)
		rec_sample(vet->rec, .ip = framed_instruction(app, "leaf", 0));
	objfile_save(&app->file, vet->symfs);
	vet_run(vet);
	return vet;
}

TEST(a_mapping_must_fit_the_segment_unless_the_rest_was_moved)
{
	AUTO(vet) fits = map_pages(3, 3, false);
	AUTO(vet) moved = map_pages(3, 1, true);
	AUTO(vet) smaller = map_pages(3, 2, false);
	AUTO(vet) larger = map_pages(3, 4, false);

	assert_verified(fits);
	assert_verified(moved);
	assert_string_equal(assert_only(smaller, CHECK, PV_ERROR, 20)->cause, "layout");
	assert_only(larger, CHECK, PV_ERROR, 20);
}

static struct vet *run_two_inodes(size_t second_shift)
{
	AUTO(framed) first = framed_new(CPU_X86_64, VET_APP, 0);
	AUTO(framed) second = framed_new(CPU_X86_64, VET_APP, second_shift);
	struct vet *vet = vet_new(.arch = "x86_64");
	struct rec_mmap mapping = objfile_mapping(&first->file);

	rec_build_id(vet->rec, VET_APP, first->file.build_id);
	for (mapping.inode = 1; mapping.inode <= 2; mapping.inode++) {
		rec_exec(vet->rec, "app");
		rec_add_mmap(vet->rec, &mapping);
		for (unsigned i = 0; i < 20; i++)
			rec_sample(vet->rec,
				   .ip = framed_instruction(mapping.inode == 1 ? first : second,
							    "leaf", i % 7));
	}
	objfile_save(&first->file, vet->symfs);
	vet_run(vet);
	return vet;
}

X86_TEST(copies_of_one_build_at_one_path_are_no_change_of_image)
{
	AUTO(vet) copies = run_two_inodes(0);
	AUTO(vet) builds = run_two_inodes(2);

	assert_verified(copies);
	assert_finding(builds, "image-changed-during-recording", PV_WARNING, 20);
}

static struct vet *sample_second_view(uint64_t loaded_pages)
{
	AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, 0);
	struct vet *vet = vet_new(.arch = "x86_64");
	struct rec_mmap loaded = objfile_mapping(&app->file);
	struct rec_mmap view = loaded;

	blob_fill(app->program->code, 0xcc, 0x3000 - app->program->code->size);
	loaded.size = loaded_pages * 0x1000;
	view.start += 0x10000000;
	view.size = 0x1000;
	rec_build_id(vet->rec, VET_APP, app->file.build_id);
	rec_add_mmap(vet->rec, &view);
	rec_add_mmap(vet->rec, &loaded);
	for (int i = 0; i < 20; i++)
		rec_sample(vet->rec, .ip = framed_instruction(app, "leaf", 0) + 0x10000000);
	objfile_save(&app->file, vet->symfs);
	vet_run(vet);
	return vet;
}

TEST(a_second_view_of_part_of_the_code_is_no_other_build)
{
	AUTO(vet) right = sample_second_view(3);
	AUTO(vet) wrong = sample_second_view(2);

	assert_verified(right);
	assert_only(wrong, CHECK, PV_ERROR, 20);
}

TEST(callers_convict_a_file_that_has_main_where_the_samples_are)
{
	AUTO(framed) app = framed_new(CPU_A64, VET_APP, 0);
	AUTO(vet) vet = vet_new();
	const uint64_t ip = framed_return(app, "main", 0);

	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN);
	rec_map(vet->rec, &app->file);
	for (int i = 0; i < 40; i++)
		rec_sample(vet->rec, .ip = ip,
			   FRAMES(PERF_CONTEXT_USER, ip, framed_instruction(app, "framed", 1),
				  framed_instruction(app, "framed", 2),
				  framed_return(app, "libc_start", 0)));
	objfile_save(&app->file, vet->symfs);
	vet_run(vet);
	assert_string_equal(assert_only(vet, CHECK, PV_ERROR, 80)->cause, "samples");
}
