#include "support/vet.h"

#define CHECK "proc-map-timeout"

static struct vet *run_sample(uint16_t misc, uint32_t pid, uint64_t ip)
{
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000, .misc = misc);
	vet->rec->pid = pid;
	rec_sample(vet->rec, .ip = ip);
	vet_run(vet);
	return vet;
}

TEST(it_is_a_warning_only_if_that_process_has_unmapped_samples)
{
	const uint16_t timeout = PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT;
	AUTO(vet) harmed = run_sample(timeout, REC_PID, 0x2000);
	AUTO(vet) unharmed = run_sample(timeout, REC_PID, 0x1000);
	AUTO(vet) another = run_sample(timeout, 7, 0x2000);

	assert_only(harmed, CHECK, PV_WARNING, 1);
	assert_only(unharmed, CHECK, PV_NOTE, 1);
	assert_only(another, CHECK, PV_NOTE, 1);
}

TEST(unmapped_samples_alone_are_no_timeout)
{
	AUTO(vet) vet = run_sample(0, REC_PID, 0x2000);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}
