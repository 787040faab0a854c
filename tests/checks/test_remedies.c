/* What holds for the remedies of all checks. */
#include "common/remedy.h"
#include "support/vet.h"

#define ID "1122334455667788990011223344556677889900"
#define OTHER_ID "9922334455667788990011223344556677889900"

static bool anything_says(const struct vet *vet, const char *words)
{
	bool says = false;

	for (size_t i = 0; i < vet->result->findings->len; i++)
		says |= !!strstr(((struct finding *)vet->result->findings->pdata[i])->remedy,
				 words);
	for (size_t i = 0; i < vet->result->outcomes->len; i++) {
		const struct check_outcome *outcome = vet->result->outcomes->pdata[i];

		says |= outcome->skip_reason && strstr(outcome->skip_reason, words);
	}
	return says;
}

static struct vet *cut_stacks_in(const char *path, bool asked_for_build_ids)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN, .build_id = asked_for_build_ids);
	rec_mmap(vet->rec, .path = path, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 60; i++)
		rec_sample(vet->rec, .ip = 0x1000, FRAMES(PERF_CONTEXT_USER, 0x1000));
	vet_run(vet);
	return vet;
}

TEST(the_distributions_folders_are_told_from_those_of_its_users)
{
	assert_true(is_packaged("/usr/sbin/nginx"));
	assert_true(is_packaged("/usr/lib64/libuv.so.1"));
	assert_true(is_packaged("/srv/jail/usr/lib/aarch64-linux-gnu/libc.so.6"));
	assert_false(is_packaged("/usr/local/lib/x86_64-linux-gnu/libshop.so"));
	assert_false(is_packaged("/usr/src/app/server"));
	assert_false(is_packaged("/library/bin/catalogue"));
	assert_false(is_packaged("/opt/shop/bin/shop"));
}

TEST(only_our_own_code_is_to_be_rebuilt)
{
	AUTO(vet) ours = cut_stacks_in(VET_APP, true);
	AUTO(vet) theirs = cut_stacks_in("/usr/lib/libuv.so.1", true);

	assert_remedy(ours, "callchain-broken", "no-caller", "-fno-omit-frame-pointer");
	assert_remedy(ours, "build-id-missing", "absent", "-Wl,--build-id");
	assert_remedy(theirs, "callchain-broken", "no-caller", "--call-graph dwarf");
	assert_remedy(theirs, "callchain-broken", "no-caller", "times the bytes");
	assert_remedy(theirs, "callchain-broken", "no-caller", "suppress");
	expect(theirs, !anything_says(theirs, "-fno-omit") && !anything_says(theirs, "-Wl,"));
}

TEST(a_deleted_file_sends_nobody_for_the_build_ids_that_they_asked_for)
{
	AUTO(vet) asked = cut_stacks_in(VET_APP " (deleted)", true);
	AUTO(vet) did_not = cut_stacks_in(VET_APP " (deleted)", false);

	assert_remedy(asked, "build-id-missing", "absent", "Restart");
	expect(asked, !anything_says(asked, "--buildid-mmap") && !anything_says(asked, "-Wl,"));
	expect(did_not, anything_says(did_not, "--buildid-mmap"));
}

TEST(a_converters_repair_is_only_for_those_who_named_one)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000, .build_id = ID);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x2000, .size = 0x1000, .build_id = OTHER_ID);
	rec_sample(vet->rec, .ip = 0x1000);
	rec_sample(vet->rec, .ip = 0x2000);
	vet_run(vet);
	assert_remedy_lacks(vet, "image-changed-during-recording", "two-files", "repair");
	vet->job.consumer = PV_FOR_BOLT;
	vet_run(vet);
	assert_remedy(vet, "image-changed-during-recording", "two-files", "perfvet repair --for");
}
