#include "support/vet.h"

#define CHECK "consumer-cannot-read"
#define CODE 0x401000
#define FULL_STACK BRANCHES(BR(CODE + 0x30, CODE), BR(CODE + 0x10, CODE + 0x20))

static const struct {
	const char *name;
	struct rec_options container;
	uint64_t fields;
	const char *for_autofdo;
	const char *for_bolt;
	const char *for_llvm_profgen;
} cases[] = {
	{ "plain", .fields = PERF_SAMPLE_BRANCH_STACK },
	{ "a pipe", .container.pipe = true, .for_bolt = "pipe", .for_llvm_profgen = "pipe" },
	{ "a stack dump", .fields = PERF_SAMPLE_STACK_USER, .for_autofdo = "registers" },
	{ "registers", .fields = PERF_SAMPLE_REGS_INTR, .for_autofdo = "registers" },
	{ "callchains", .fields = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
	  .for_bolt = "callchains" },
	{ "-z", .container.compression = REC_COMPRESSED, .for_autofdo = "compressed" },
	{ "big-endian", .container.big_endian = true, .for_bolt = "byte-order" },
	{ "big-endian stacks", .container.big_endian = true, .fields = PERF_SAMPLE_BRANCH_STACK,
	  .for_autofdo = "byte-order", .for_bolt = "byte-order" },
};

static void assert_refused_for(struct vet *vet, enum pv_consumer consumer, const char *cause)
{
	const struct finding *finding;

	vet->job.consumer = consumer;
	vet_run(vet);
	finding = vet_finding(vet, CHECK, NULL);
	expect(vet, g_strcmp0(finding ? finding->cause : NULL, cause) == 0);
}

TEST(each_consumer_has_its_own_limits)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		AUTO(vet) vet = vet_open(&cases[i].container);

		vet->label = cases[i].name;
		rec_event(vet->rec, .with = cases[i].fields);
		rec_sample(vet->rec, .ip = CODE, FULL_STACK);
		assert_refused_for(vet, PV_FOR_AUTOFDO, cases[i].for_autofdo);
		assert_refused_for(vet, PV_FOR_BOLT, cases[i].for_bolt);
		assert_refused_for(vet, PV_FOR_LLVM_PROFGEN, cases[i].for_llvm_profgen);
		assert_refused_for(vet, PV_FOR_FLAMEGRAPH, NULL);
	}
}

static struct vet *with_app(uint64_t fields)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK | fields);
	rec_mmap(vet->rec, .path = VET_APP, .start = CODE, .size = 0x1000, .file_offset = 0x1000);
	return vet;
}

TEST(a_newer_bolt_reads_callchains)
{
	AUTO(vet) vet = with_app(PERF_SAMPLE_CALLCHAIN);

	rec_sample(vet->rec, .ip = CODE, FULL_STACK);
	vet_option(vet, CHECK, "bolt_version", "22");
	assert_refused_for(vet, PV_FOR_BOLT, NULL);
}

TEST(an_empty_stack_leads_by_its_time_and_not_by_its_place_in_the_file)
{
	AUTO(vet) earlier = with_app(0);
	AUTO(vet) later = with_app(0);

	earlier->rec->time += 10 * REC_TICK;
	rec_sample(earlier->rec, .ip = CODE, FULL_STACK);
	earlier->rec->time -= 5 * REC_TICK;
	rec_sample(earlier->rec, .ip = CODE);
	assert_refused_for(earlier, PV_FOR_LLVM_PROFGEN, "leading-empty-stack");
	assert_refused_for(earlier, PV_FOR_BOLT, NULL);

	later->rec->time += 10 * REC_TICK;
	rec_sample(later->rec, .ip = CODE);
	later->rec->time -= 5 * REC_TICK;
	rec_sample(later->rec, .ip = CODE, FULL_STACK);
	assert_refused_for(later, PV_FOR_LLVM_PROFGEN, NULL);
}

TEST(an_empty_stack_is_harmless_before_a_mapping_or_in_another_process)
{
	AUTO(vet) vet = with_app(0);

	rec_sample(vet->rec, .ip = CODE);
	rec_mmap(vet->rec, .path = "/lib/libc.so.6", .start = 0x7f0000, .size = 0x1000);
	vet->rec->pid++;
	rec_sample(vet->rec, .ip = CODE);
	vet->rec->pid--;
	rec_sample(vet->rec, .ip = CODE, FULL_STACK);
	assert_refused_for(vet, PV_FOR_LLVM_PROFGEN, NULL);
}

static void assert_data_mapping_gives(const char *path, uint64_t file_offset, const char *cause)
{
	AUTO(vet) vet = with_app(0);

	rec_mmap(vet->rec, .path = path, .start = CODE + 0x2000, .size = 0x1000,
		 .file_offset = file_offset, .data = true);
	rec_sample(vet->rec, .ip = CODE, FULL_STACK);
	assert_refused_for(vet, PV_FOR_LLVM_PROFGEN, cause);
}

TEST(only_data_mappings_of_the_binary_that_do_not_run_on_from_its_code_matter)
{
	assert_data_mapping_gives(VET_APP, 0x2000, "data-mappings");
	assert_data_mapping_gives(VET_APP, 0x3000, NULL);
	assert_data_mapping_gives("/etc/ld.so.cache", 0x2000, NULL);
}

TEST(llvm_profgen_drops_forked_processes_but_not_threads)
{
	AUTO(vet) threaded = with_app(0);
	AUTO(vet) forked = with_app(0);

	rec_fork(threaded->rec, REC_PID, REC_PID + 1);
	threaded->rec->tid = REC_PID + 1;
	rec_sample(threaded->rec, .ip = CODE, FULL_STACK);
	assert_refused_for(threaded, PV_FOR_LLVM_PROFGEN, NULL);

	rec_fork(forked->rec, REC_PID + 1, REC_PID + 1);
	forked->rec->pid++;
	rec_sample(forked->rec, .ip = CODE, FULL_STACK);
	assert_refused_for(forked, PV_FOR_LLVM_PROFGEN, "forked");
	assert_refused_for(forked, PV_FOR_BOLT, NULL);
}
