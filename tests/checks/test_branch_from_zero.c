#include "support/vet.h"

#define CHECK "branch-from-zero"

static struct vet *stacks_new(const char *arch)
{
	struct vet *vet = vet_new(.arch = arch);

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1200,
			   BRANCHES(BR(0x1120, 0x1200), BR(0x1010, 0x1100)));
	return vet;
}

TEST(one_entry_from_zero_is_a_warning_with_its_place)
{
	static const char *const architectures[] = { "ppc64le", "x86_64" };

	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
		AUTO(vet) vet = stacks_new(architectures[i]);
		const uint64_t offset = rec_sample(vet->rec, .ip = 0x1200,
						   BRANCHES(BR(0x1120, 0x1200), BR(0, 0x1100)));

		vet_run(vet);

		const struct finding *finding = assert_only(vet, CHECK, PV_WARNING, 1);

		assert_string_equal(finding->cause, "from-zero");
		assert_int_equal(finding->total, 202);
		assert_int_equal(finding->examples[0].offset, offset);
	}
}

TEST(the_two_ends_are_counted_apart)
{
	AUTO(vet) vet = stacks_new("ppc64le");

	rec_sample(vet->rec, .ip = 0x1200, BRANCHES(BR(0x1120, 0), BR(0, 0x1100), BR(0, 0x1000)));
	vet_run(vet);
	assert_string_equal(assert_finding(vet, CHECK, PV_WARNING, 1)->cause, "to-zero");
	assert_string_equal(assert_finding(vet, CHECK, PV_WARNING, 2)->cause, "from-zero");
	assert_int_equal(vet_faults(vet), 2);
}

TEST(padding_at_the_end_of_a_stack_is_no_defect)
{
	AUTO(vet) vet = stacks_new("x86_64");

	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1200,
			   BRANCHES(BR(0x1120, 0x1200), BR(0, 0), BR(0, 0)));
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
	assert_int_equal(vet->result->branch_entries, 500);
}

TEST(brbe_writes_half_records_at_exceptions)
{
	AUTO(vet) vet = stacks_new("aarch64");

	rec_sample(vet->rec, .ip = 0x1200,
		   BRANCHES(BR(0, 0x1124, .type = PERF_BR_ERET),
			    BR(0x1120, 0, .type = PERF_BR_SYSCALL),
			    BR(0, 0x1110, .type = PERF_BR_ERET), BR(0x1110, 0, .type = PERF_BR_IRQ),
			    BR(0, 0x1100, .type = PERF_BR_ERET),
			    BR(0x1100, 0, .type = PERF_BR_EXTEND_ABI,
			       .new_type = PERF_BR_NEW_FAULT_DATA)));
	vet_run(vet);
	assert_sound(vet);
}

TEST(brbe_does_not_write_half_records_for_ordinary_branches)
{
	AUTO(vet) vet = stacks_new("aarch64");

	rec_sample(vet->rec, .ip = 0x1200,
		   BRANCHES(BR(0, 0x1200, .type = PERF_BR_COND, .predicted = true)));
	vet_run(vet);
	assert_only(vet, CHECK, PV_WARNING, 1);
}

TEST(a_decoder_marks_the_ends_of_trace_with_zeros)
{
	AUTO(vet) vet = vet_new();

	rec_decoded_branch_events(vet->rec);
	rec_sample(vet->rec, .ip = 0, .addr = 0x1000);
	rec_sample(vet->rec, .ip = 0x1010, .addr = 0);
	vet_run(vet);
	assert_silent(vet, CHECK);
}

TEST(it_does_not_apply_without_branches)
{
	AUTO(vet) vet = vet_new();

	rec_sample(vet->rec, .ip = 0);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
}
