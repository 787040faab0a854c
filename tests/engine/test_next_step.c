#include "support/stacks.h"

#define ID "1122334455667788990011223344556677889900"
#define CHAINS .name = "cpu-clock", .with = PERF_SAMPLE_CALLCHAIN

static void add_cut_stacks(struct vet *vet, const char *path, uint64_t start, int count)
{
	rec_mmap(vet->rec, .path = path, .start = start, .size = 0x1000,
		 .build_id = path[1] != '/' ? ID : NULL);
	for (int i = 0; i < count; i++)
		rec_sample(vet->rec, .ip = start, FRAMES(PERF_CONTEXT_USER, start));
}

static bool step_has(const struct vet *vet, const char *words)
{
	return vet->result->next_step && strstr(vet->result->next_step, words);
}

static bool options_have(const struct vet *vet, const char *words)
{
	return vet->result->record_options && strstr(vet->result->record_options, words);
}

TEST(one_command_cures_all_findings_and_keeps_what_was_fine)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, CHAINS, .freq = true, .period = 97);
	rec_mmap(vet->rec, .path = "/opt/demo/lib.so", .start = 0x8000, .size = 0x1000);
	for (int i = 0; i < 20; i++)
		rec_sample(vet->rec, .ip = 0x8000);
	add_cut_stacks(vet, VET_APP, 0x1000, 60);
	vet_run(vet);
	assert_string_equal(vet->result->record_options,
			    "-e cpu-clock --call-graph dwarf,65528 -F 97 -m 1M --buildid-mmap");
	assert_true(g_str_has_prefix(vet->result->next_step, "perf record -e cpu-clock --call"));
}

TEST(large_dumps_get_a_rate_that_the_buffer_can_take)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64", .kernel = "5.10.0");

	rec_event(vet->rec, CHAINS, .freq = true, .period = 4000);
	add_cut_stacks(vet, VET_APP, 0x1000, 60);
	vet_run(vet);
	assert_string_equal(vet->result->record_options,
			    "-e cpu-clock --call-graph dwarf,65528 -F 99");
}

static bool suppress_all(const void *context, const struct result *result,
			 const struct finding *finding)
{
	return context && result && finding;
}

TEST(a_sound_recording_has_no_step_nor_has_one_whose_findings_are_suppressed)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	stacks_chain(stacks, 100, AT("framed", 4), ROOT);
	stacks_run(stacks);
	assert_null(stacks->vet->result->next_step);

	rec_event(vet->rec, CHAINS);
	add_cut_stacks(vet, VET_APP, 0x1000, 60);
	vet->job.is_suppressed = suppress_all;
	vet->job.suppressions = vet;
	vet_run(vet);
	assert_null(vet->result->next_step);
	assert_null(vet->result->record_options);
}

TEST(a_runtimes_flag_stands_under_the_command)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, CHAINS);
	add_cut_stacks(vet, "/usr/lib/jvm/libjvm.so", 0x8000, 0);
	add_cut_stacks(vet, "//anon", 0x1000, 60);
	vet_run(vet);
	expect(vet, options_have(vet, "--call-graph fp"));
	expect(vet, step_has(vet, "\nRun java with -XX:+PreserveFramePointer."));
}

TEST(it_says_when_no_command_can_work)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, CHAINS);
	add_cut_stacks(vet, "/usr/lib/jvm/libjvm.so", 0x8000, 60);
	vet_run(vet);
	assert_null(vet->result->record_options);
	expect(vet, step_has(vet, "No perf record command can cure"));
}

TEST(an_events_name_stays_one_word)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = "a;$(reboot)", .with = PERF_SAMPLE_CALLCHAIN);
	add_cut_stacks(vet, VET_APP, 0x1000, 60);
	vet_run(vet);
	expect(vet, options_have(vet, "-e 'a;$(reboot)' "));
}

static struct vet *sampled_with_no_stacks(const char *function)
{
	struct vet *vet = vet_new(.arch = "x86_64");
	AUTO(framed) program = framed_new(CPU_X86_64, VET_APP, 1);

	rec_event(vet->rec, .name = "cpu-clock");
	rec_map(vet->rec, &program->file);
	objfile_save(&program->file, vet->symfs);
	for (int i = 0; i < 60; i++)
		rec_sample(vet->rec, .ip = framed_instruction(program, function, 4));
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	return vet;
}

X86_TEST(with_no_call_graph_the_binaries_decide_the_mode)
{
	AUTO(vet) with = sampled_with_no_stacks("framed");
	AUTO(vet) without = sampled_with_no_stacks("reuser");

	expect(with, options_have(with, "--call-graph fp"));
	expect(without, options_have(without, "--call-graph dwarf"));
}
