#include "support/vet.h"

#define CHECK "interrupts-masked"
#define TEXT UINT64_C(0xffffffff81000000)
#define BUILD_ID "34dadca40afd420a31bb69f690351985154d4c66"

static const char kallsyms[] = "ffffffff81000000 T _text\n"
			       "ffffffff81001000 t finish_task_switch.isra.0\n"
			       "ffffffff81002000 T chacha_permute\n"
			       "ffffffff81003000 T _etext\n";

/* Of 200 samples, so many lie where a switch ends, and the rest at one other address. */
static struct vet *record(uint32_t type, uint32_t pid, unsigned at_switch)
{
	struct vet *vet = vet_new(.arch = "x86_64");
	g_autofree char *folder =
		g_strdup_printf("%s/.build-id/%.2s/%s", vet->cache, BUILD_ID, &BUILD_ID[2]);
	g_autofree char *path = g_build_filename(folder, "kallsyms", NULL);

	require(g_mkdir_with_parents(folder, 0700) == 0 &&
		g_file_set_contents(path, kallsyms, -1, NULL));
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	rec_event(vet->rec, .type = type);
	rec_mmap(vet->rec, .path = "[kernel.kallsyms]_text", .start = TEXT, .size = 0x3000,
		 .file_offset = TEXT);
	rec_build_id(vet->rec, "[kernel.kallsyms]", BUILD_ID);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x10000, .size = 0x1000);
	/* A second program, since a recording of one is not divided. */
	vet->rec->pid = REC_PID + 1;
	rec_mmap(vet->rec, .path = "/bin/sh", .start = 0x10000, .size = 0x1000);
	for (unsigned i = 0; i < 200; i++) {
		vet->rec->pid = i < at_switch ? pid : REC_PID;
		rec_sample(vet->rec, .ip = TEXT + (i < at_switch ? 0x1080 : 0x2010));
	}
	return vet;
}

static struct vet *sample(uint32_t type, uint32_t pid, unsigned at_switch)
{
	struct vet *vet = record(type, pid, at_switch);

	vet_run(vet);
	return vet;
}

TEST(a_timer_piles_its_samples_up_where_a_switch_ends)
{
	AUTO(vet) most = sample(PERF_TYPE_SOFTWARE, REC_PID, 120);
	AUTO(vet) some = sample(PERF_TYPE_SOFTWARE, REC_PID, 40);

	assert_non_null(strstr(assert_finding(most, CHECK, PV_WARNING, 120)->message,
			       "finish_task_switch"));
	assert_finding(some, CHECK, PV_NOTE, 40);
}

TEST(another_hot_address_an_nmi_and_the_idle_task_are_no_pile)
{
	AUTO(vet) few = sample(PERF_TYPE_SOFTWARE, REC_PID, 39);
	AUTO(vet) nmi = sample(PERF_TYPE_HARDWARE, REC_PID, 120);
	AUTO(vet) idle = sample(PERF_TYPE_SOFTWARE, 0, 120);

	assert_outcome(few, CHECK, OUTCOME_PASSED);
	assert_silent(few, CHECK);
	assert_outcome(nmi, CHECK, OUTCOME_NOT_APPLICABLE);
	assert_silent(idle, CHECK);
}

TEST(a_pile_is_only_a_note_in_kernel_threads_and_on_an_idle_host)
{
	AUTO(vet) threads = sample(PERF_TYPE_SOFTWARE, 2, 120);
	AUTO(vet) idle = record(PERF_TYPE_SOFTWARE, REC_PID, 120);

	idle->rec->pid = 0;
	for (unsigned i = 0; i < 2000; i++)
		rec_sample(idle->rec, .ip = TEXT + 0x2010);
	vet_run(idle);
	assert_finding(threads, CHECK, PV_NOTE, 120);
	assert_finding(idle, CHECK, PV_NOTE, 120);
}

TEST(a_pile_is_nothing_to_a_target_in_user_code)
{
	AUTO(vet) vet = record(PERF_TYPE_SOFTWARE, REC_PID, 120);

	vet->job.targets = (const char *[]){ VET_APP, NULL };
	vet_run(vet);
	assert_silent(vet, CHECK);
}
