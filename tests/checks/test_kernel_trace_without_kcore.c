#include "support/vet.h"

#define CHECK "kernel-trace-without-kcore"

static struct vet *kernel_trace(void)
{
	struct vet *vet = vet_new();

	vet_program(vet, program_generate(.base = VET_KERNEL_BASE));
	vet->file.kind = OBJFILE_VMLINUX;
	vet->file.path = "[kernel.kallsyms]";
	vet_trace(vet, .kernel = true);
	etm_run(vet->etm, &vet->run, 100);
	return vet;
}

TEST(a_matching_vmlinux_is_not_enough_and_kcore_is)
{
	AUTO(vet) vet = kernel_trace();

	vet_supply_vmlinux(vet, &vet->file);
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 1);
	vet_supply_kcore(vet, &vet->file, "");
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(it_is_a_note_if_the_kernel_is_no_target)
{
	AUTO(vet) vet = kernel_trace();

	vet->job.targets = (const char *const[]){ "app", NULL };
	vet_run(vet);
	assert_finding(vet, CHECK, PV_NOTE, 1);
}

TEST(trace_that_stays_in_user_code_needs_none)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet, .kernel = true);
	etm_run(vet->etm, &vet->run, 100);
	vet_run(vet);
	assert_silent(vet, CHECK);
}

TEST(decoded_samples_are_a_note_unless_the_arguments_name_vmlinux)
{
	for (int vmlinux = 0; vmlinux < 2; vmlinux++) {
		AUTO(vet)
		vet = vet_new(.command_line = vmlinux ? "perf inject --itrace=b --vmlinux=v"
						      : "/usr/bin/perf");

		rec_decoded_branch_events(vet->rec);
		rec_sample(vet->rec, .ip = VET_KERNEL_BASE, .addr = VET_KERNEL_BASE);
		vet_run(vet);
		assert_finding(vet, CHECK, vmlinux ? PV_WARNING : PV_NOTE, 1);
		assert_remedy(vet, CHECK, "decoded", "cs_etm//u");
	}
}

TEST(a_user_of_intel_pt_is_not_told_to_use_coresight)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = "intel_pt//", .pmu = "intel_pt", .type = 8);
	rec_event(vet->rec, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .period = 1,
		  .with = PERF_SAMPLE_ADDR);
	rec_sample(vet->rec, .ip = VET_KERNEL_BASE, .addr = VET_KERNEL_BASE);
	vet_run(vet);
	assert_remedy(vet, CHECK, "decoded", "intel_pt//u");
}
