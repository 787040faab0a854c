/* A kallsyms of the right build names plain kernel samples, and stands in for vmlinux. */
#include "binary/image_roots.h"
#include "support/vet.h"

#define BUILD_ID "ab0102030405060708090a0b0c0d0e0f10111213"
#define CACHED ".build-id/ab/0102030405060708090a0b0c0d0e0f10111213/kallsyms"
#define MODULE_BASE UINT64_C(0xffff800001000000)
#define THIS_BOOT                                                                            \
	"ffff800008000000 T _text\nffff800008001000 t schedule\nffff800008100000 T _etext\n" \
	"ffff800001000000 t xfs_read\t[xfs]\n"
#define OTHER_BOOT                                                                           \
	"ffff800000e00000 T _text\nffff800000e01000 t schedule\nffff800000f00000 T _etext\n" \
	"ffff800001000000 t xfs_read\t[xfs]\n"

static void save_text(const char *root, const char *path, const char *text)
{
	AUTO(blob) blob = blob_new(false);

	blob_bytes(blob, text, strlen(text));
	blob_save(blob, root, path);
}

static struct vet *kernel_profile(const char *build_id, uint64_t ip)
{
	struct vet *vet = vet_new(.kernel = "6.1.0-18");

	rec_mmap(vet->rec, .path = "[kernel.kallsyms]_text", .start = VET_KERNEL_BASE,
		 .size = 0x100000, .file_offset = VET_KERNEL_BASE);
	rec_mmap(vet->rec, .path = "[xfs]", .start = MODULE_BASE, .size = 0x1000);
	if (build_id)
		rec_build_id(vet->rec, "[kernel.kallsyms]", build_id);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = ip);
	return vet;
}

static void assert_named(struct vet *vet)
{
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->named_percent == 100 && vet->result->verified_percent == 100);
}

static void assert_skipped(struct vet *vet, const char *reason)
{
	vet_run(vet);
	assert_sound(vet);
	assert_silent(vet, "unnamed-samples");
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
	expect(vet, strstr(vet_outcome(vet, "wrong-image")->skip_reason, reason));
}

TEST(the_cache_has_it_from_this_boot_or_another)
{
	static const char *const paths[] = { CACHED, ("[kernel.kallsyms]/" BUILD_ID "/kallsyms"),
					     "[kernel.kallsyms]/" BUILD_ID };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		AUTO(vet) vet = kernel_profile(BUILD_ID, VET_KERNEL_BASE + 0x80000);

		vet->label = paths[i];
		assert_skipped(vet, "no kallsyms or vmlinux with build-id " BUILD_ID);
		save_text(vet->cache, paths[i], THIS_BOOT);
		assert_named(vet);
		save_text(vet->cache, paths[i], OTHER_BOOT);
		assert_named(vet);
	}
}

TEST(only_the_same_boot_names_a_module)
{
	AUTO(vet) vet = kernel_profile(BUILD_ID, MODULE_BASE + 0x10);

	save_text(vet->cache, CACHED, THIS_BOOT);
	assert_named(vet);
	save_text(vet->cache, CACHED, OTHER_BOOT);
	assert_skipped(vet, "[xfs]");
}

TEST(a_damaged_one_costs_a_skip_with_its_cause)
{
	static const char *const rows[][2] = {
		{ "", "lists no functions" },
		{ "0000000000000000 T _text\n0000000000000000 t schedule\n", "kptr_restrict" },
		{ "ffff800008000000 T _text\n\x01\x02\n" THIS_BOOT, "line 2 is damaged" },
		{ "ffff800008000000 T _text\nffff800008001000 t schedule\nffff80",
		  "does not cover" },
		{ "ffff800008001000 t schedule\n", "lacks _text" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(vet) vet = kernel_profile(BUILD_ID, VET_KERNEL_BASE + 0x80000);

		vet->label = rows[i][1];
		save_text(vet->cache, CACHED, rows[i][0]);
		assert_skipped(vet, rows[i][1]);
	}
}

TEST(the_running_kernel_counts_if_it_has_the_build_id)
{
	AUTO(vet) vet = kernel_profile(BUILD_ID, VET_KERNEL_BASE + 0x80000);
	AUTO(blob) notes = blob_new(false);

	blob_hex(notes, "04000000 14000000 03000000 474e5500" BUILD_ID);
	blob_save(notes, vet->host, HOST_KERNEL_NOTES);
	save_text(vet->host, HOST_KALLSYMS, OTHER_BOOT);
	assert_named(vet);
	notes->data[notes->size - 1]++;
	blob_save(notes, vet->host, HOST_KERNEL_NOTES);
	assert_skipped(vet, "no kallsyms");
}

TEST(without_a_build_id_it_takes_the_same_host_and_release)
{
	AUTO(vet) vet = kernel_profile(NULL, VET_KERNEL_BASE + 0x80000);

	save_text(vet->host, HOST_KALLSYMS, THIS_BOOT);
	save_text(vet->host, HOST_KERNEL_RELEASE, "6.1.0-18\n");
	assert_skipped(vet, "no build-id");
	vet->job.this_host = REC_HOST;
	assert_named(vet);
	save_text(vet->host, HOST_KERNEL_RELEASE, "6.1.0-19\n");
	assert_skipped(vet, "no build-id");
}
