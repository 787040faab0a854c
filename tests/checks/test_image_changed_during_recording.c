#include "support/vet.h"

#define CHECK "image-changed-during-recording"

#define OLD_ID "1111111111111111111111111111111111111111"
#define NEW_ID "2222222222222222222222222222222222222222"

static struct vet *two_runs(struct rec_mmap first, struct rec_mmap second, int samples_in_second)
{
	struct vet *vet = vet_new();

	for (int i = 0; i < 2; i++) {
		struct rec_mmap *mapping = i ? &second : &first;

		vet->rec->pid++;
		mapping->path = mapping->path ? mapping->path : VET_APP;
		mapping->start = mapping->size = 0x1000;
		rec_add_mmap(vet->rec, mapping);
		for (int k = 0; k < (i ? samples_in_second : 200); k++)
			rec_sample(vet->rec, .ip = 0x1000);
	}
	vet_run(vet);
	return vet;
}
#define FILE_WITH(...) ((struct rec_mmap){ __VA_ARGS__ })

TEST(two_inodes_under_one_path_are_judged_by_the_share_of_the_second)
{
	AUTO(vet) busy = two_runs(FILE_WITH(.inode = 1), FILE_WITH(.inode = 2), 50);
	AUTO(vet) barely = two_runs(FILE_WITH(.inode = 1), FILE_WITH(.inode = 2), 1);
	AUTO(vet) idle = two_runs(FILE_WITH(.inode = 1), FILE_WITH(.inode = 2), 0);

	assert_only(busy, CHECK, PV_WARNING, 50);
	assert_silent(barely, CHECK);
	assert_silent(idle, CHECK);
}

TEST(build_ids_in_the_mappings_help_perf_but_not_a_converter)
{
	AUTO(vet) vet = two_runs(FILE_WITH(.build_id = OLD_ID), FILE_WITH(.build_id = NEW_ID), 50);

	assert_only(vet, CHECK, PV_NOTE, 50);
	vet->job.consumer = PV_FOR_AUTOFDO;
	vet_allow(vet, "branch-stack-missing");
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 50);
}

TEST(a_deleted_file_is_a_note_and_a_deleted_memfd_nothing)
{
	AUTO(vet) file = two_runs(FILE_WITH(.path = "/bin/old (deleted)"), FILE_WITH(0), 0);
	AUTO(vet) memfd = two_runs(FILE_WITH(.path = "/memfd:jit (deleted)"), FILE_WITH(0), 0);

	assert_only(file, CHECK, PV_NOTE, 200);
	assert_silent(memfd, CHECK);
}

TEST(containers_that_run_side_by_side_are_a_note)
{
	AUTO(vet) vet = vet_new();

	for (uint32_t i = 0; i < 4; i++) {
		vet->rec->pid++;
		rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000,
			 .inode = 1 + i % 2);
		rec_sample(vet->rec, .ip = 0x1000);
	}
	vet_run(vet);
	assert_only(vet, CHECK, PV_NOTE, 2);
}

TEST(one_build_run_twice_is_fine)
{
	AUTO(vet) vet = two_runs(FILE_WITH(.build_id = OLD_ID), FILE_WITH(.build_id = OLD_ID), 50);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(build_ids_in_the_mappings_are_not_advised_to_those_who_have_them)
{
	AUTO(vet) with = two_runs(FILE_WITH(.build_id = OLD_ID), FILE_WITH(.build_id = NEW_ID), 50);
	AUTO(vet) without = two_runs(FILE_WITH(.inode = 1), FILE_WITH(.inode = 2), 50);

	assert_remedy_lacks(with, CHECK, "two-files", "--buildid-mmap");
	assert_remedy(without, CHECK, "two-files", "--buildid-mmap");
}
