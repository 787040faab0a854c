#include "support/vet.h"

#define CHECK "pid-namespace-hidden"

static struct vet *run_pid_zero(int percent, uint64_t their_ip)
{
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = "[kernel.kallsyms]_text", .start = VET_KERNEL_BASE,
		 .size = 0x1000, .file_offset = VET_KERNEL_BASE);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 100; i++) {
		vet->rec->pid = i < percent ? 0 : REC_PID;
		rec_sample(vet->rec, .ip = i < percent ? their_ip : 0x1000);
	}
	vet_run(vet);
	return vet;
}

TEST(user_samples_of_pid_0_are_charged_here_alone)
{
	AUTO(vet) many = run_pid_zero(60, 0x5000);
	AUTO(vet) few = run_pid_zero(2, 0x5000);

	assert_only(many, CHECK, PV_WARNING, 60);
	assert_silent(many, "unmapped-samples");
	assert_only(few, CHECK, PV_NOTE, 2);
}

TEST(the_idle_task_runs_in_the_kernel)
{
	AUTO(vet) vet = run_pid_zero(60, VET_KERNEL_BASE);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(the_mappings_of_pid_0_are_no_one_process)
{
	AUTO(vet) vet = vet_new();

	vet->rec->pid = 0;
	rec_exec(vet->rec, "outsider");
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 50; i++)
		rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 50);
	expect(vet, vet->result->images->len == 0);
	assert_null(((struct process_share *)vet->result->processes->pdata[0])->name);
}
