#include "support/vet.h"

#define ID_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define ID_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static void map(struct vet *vet, const char *path, uint64_t start, uint64_t size)
{
	rec_mmap(vet->rec, .path = path, .start = start, .size = size);
}

static void sample_in(struct vet *vet, uint32_t pid, uint64_t ip)
{
	vet->rec->pid = pid;
	rec_sample(vet->rec, .ip = ip);
}

/* Each sample's image, in file order; "-" is none. */
static void assert_images(struct vet *vet, const char *expected)
{
	g_autoptr(GString) paths = g_string_new(NULL);

	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	for (size_t i = 0; i < vet->seen->samples->len; i++) {
		const char *path = spy_sample(vet->seen, i)->path;

		g_string_append_printf(paths, "%s%s", i ? " " : "", path[0] ? path : "-");
	}
	assert_string_equal(paths->str, expected);
}

TEST(a_mapping_holds_its_first_byte_but_not_its_end)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/a", 0x1000, 0x1000);
	sample_in(vet, REC_PID, 0xfff);
	sample_in(vet, REC_PID, 0x1000);
	sample_in(vet, REC_PID, 0x1fff);
	sample_in(vet, REC_PID, 0x2000);
	assert_images(vet, "- /a /a -");
}

TEST(threads_share_mappings_and_other_processes_do_not)
{
	AUTO(vet) vet = vet_new();

	rec_fork(vet->rec, REC_PID, 5000);
	map(vet, "/a", 0x1000, 0x1000);
	vet->rec->tid = 5000;
	sample_in(vet, REC_PID, 0x1000);
	vet->rec->tid = 0;
	sample_in(vet, 7, 0x1000);
	assert_images(vet, "/a -");
}

TEST(a_child_gets_what_its_parent_had_at_the_fork)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/before", 0x1000, 0x1000);
	rec_fork(vet->rec, 7, 7);
	map(vet, "/after", 0x1000, 0x2000);
	vet->rec->pid = 7;
	map(vet, "/own", 0x5000, 0x1000);
	rec_fork(vet->rec, 8, 8);
	sample_in(vet, 7, 0x1000);
	sample_in(vet, 7, 0x2000);
	sample_in(vet, 8, 0x1000);
	sample_in(vet, 8, 0x5000);
	sample_in(vet, REC_PID, 0x5000);
	assert_images(vet, "/before - /before /own -");
}

TEST(a_made_up_fork_copies_nothing)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/a", 0x1000, 0x1000);
	rec_made_up_fork(vet->rec, 7);
	sample_in(vet, 7, 0x1000);
	assert_images(vet, "-");
}

TEST(exec_drops_mappings_and_a_new_name_does_not)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/shell", 0x1000, 0x2000);
	rec_comm(vet->rec, "renamed");
	sample_in(vet, REC_PID, 0x1000);
	rec_exec(vet->rec, "app");
	map(vet, "/app", 0x1000, 0x1000);
	sample_in(vet, REC_PID, 0x1000);
	sample_in(vet, REC_PID, 0x2000);
	assert_images(vet, "/shell /app -");
}

TEST(a_pid_that_is_used_again_starts_from_its_new_parent)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/parent", 0x1000, 0x1000);
	vet->rec->pid = 7;
	map(vet, "/first", 0x1000, 0x2000);
	sample_in(vet, 7, 0x1000);
	rec_exit(vet->rec);
	vet->rec->pid = REC_PID;
	rec_fork(vet->rec, 7, 7);
	sample_in(vet, 7, 0x1000);
	sample_in(vet, 7, 0x2000);
	assert_images(vet, "/first /parent -");
}

TEST(a_later_mapping_replaces_only_what_it_overlaps_and_only_from_then_on)
{
	AUTO(vet) vet = vet_new();

	map(vet, "/a", 0x1000, 0x3000);
	sample_in(vet, REC_PID, 0x2000);
	map(vet, "/b", 0x2000, 0x1000);
	sample_in(vet, REC_PID, 0x1000);
	sample_in(vet, REC_PID, 0x2000);
	sample_in(vet, REC_PID, 0x3010);
	assert_images(vet, "/a /a /b /a");
	assert_int_equal(spy_sample(vet->seen, 3)->file_offset, 0x2010);
}

TEST(time_decides_and_not_the_order_in_the_file)
{
	AUTO(vet) vet = vet_new();

	vet->rec->time = 400000;
	sample_in(vet, REC_PID, 0x1000);
	vet->rec->time = 300000;
	map(vet, "/late", 0x1000, 0x1000);
	vet->rec->time = 200000;
	sample_in(vet, REC_PID, 0x1000);
	vet->rec->time = 100000;
	map(vet, "/early", 0x1000, 0x1000);
	assert_images(vet, "/late /early");
}

TEST(samples_without_a_time_see_the_final_mappings_even_after_exit)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .without = PERF_SAMPLE_TIME);
	map(vet, "/a", 0x1000, 0x1000);
	map(vet, "/b", 0x1000, 0x1000);
	rec_exit(vet->rec);
	sample_in(vet, REC_PID, 0x1000);
	assert_images(vet, "/b");
}

TEST(data_mappings_hold_no_code)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = "/a", .start = 0x1000, .size = 0x1000, .data = true);
	rec_mmap(vet->rec, .path = "/b", .start = 0x2000, .size = 0x1000, .data = true,
		 .old_style = true);
	sample_in(vet, REC_PID, 0x1000);
	sample_in(vet, REC_PID, 0x2000);
	assert_images(vet, "- -");
}

TEST(the_kernel_its_modules_and_bpf_programs_belong_to_every_process)
{
	const uint64_t module = VET_KERNEL_BASE - 0x100000;
	const uint64_t bpf = VET_KERNEL_BASE - 0x200000;
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = "[kernel.kallsyms]_stext", .start = VET_KERNEL_BASE,
		 .size = 0x1000, .file_offset = VET_KERNEL_BASE);
	map(vet, "/lib/modules/xfs.ko", module, 0x1000);
	rec_ksymbol(vet->rec, "bpf_prog_filter", bpf, 0x100);
	sample_in(vet, 7, VET_KERNEL_BASE);
	sample_in(vet, 8, module);
	sample_in(vet, 9, bpf);
	vet_run(vet);
	assert_string_equal(spy_sample(vet->seen, 0)->path, "[kernel.kallsyms]");
	assert_int_equal(spy_sample(vet->seen, 0)->image_kind, PV_IMAGE_KERNEL);
	assert_int_equal(spy_sample(vet->seen, 1)->image_kind, PV_IMAGE_MODULE);
	assert_int_equal(spy_sample(vet->seen, 2)->image_kind, PV_IMAGE_SPECIAL);
}

TEST(a_build_id_in_the_mapping_beats_the_table_and_tells_two_builds_apart)
{
	AUTO(vet) vet = vet_new();

	rec_build_id(vet->rec, "/a", ID_B);
	rec_mmap(vet->rec, .path = "/a", .start = 0x1000, .size = 0x1000, .build_id = ID_A);
	rec_mmap(vet->rec, .path = "/a", .start = 0x2000, .size = 0x1000,
		 .build_id = "0102030405060708");
	sample_in(vet, REC_PID, 0x1000);
	sample_in(vet, REC_PID, 0x2000);
	assert_images(vet, "/a /a");
	assert_string_equal(spy_sample(vet->seen, 0)->build_id, ID_A);
	assert_string_equal(spy_sample(vet->seen, 1)->build_id, "0102030405060708");
}

/* The definition, written as plainly as it can be. */
static const char *newest_mapping_at(const struct rec_mmap *history, size_t count, uint64_t ip)
{
	while (count-- > 0)
		if (ip - history[count].start < history[count].size)
			return history[count].path;
	return "-";
}

TEST(many_overlapping_mappings_agree_with_a_plain_search)
{
	static const char *const paths[] = { "/a", "/b", "/c", "/d", "/e", "/f", "/g" };
	AUTO(vet) vet = vet_new();
	g_autoptr(GString) expected = g_string_new(NULL);
	struct rec_mmap history[400];
	struct dice dice = { 1 };

	for (size_t i = 0; i < G_N_ELEMENTS(history); i++) {
		history[i] = (struct rec_mmap){ .path = paths[i % G_N_ELEMENTS(paths)] };
		history[i].start = 0x1000 + 0x1000 * dice_below(&dice, 300);
		history[i].size = 0x1000 + 0x1000 * dice_below(&dice, i % 20 ? 4 : 60);
		rec_add_mmap(vet->rec, &history[i]);
		for (int k = 0; k < 5; k++) {
			const uint64_t ip = 0x1000 + dice_below(&dice, 0x1000 * 320);

			sample_in(vet, REC_PID, ip);
			g_string_append_printf(expected, " %s",
					       newest_mapping_at(history, i + 1, ip));
		}
	}
	assert_images(vet, expected->str + 1);
}
