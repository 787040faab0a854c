#include "support/vet.h"

#define CHECK "branch-flags-endian"

static struct vet *run_flags(bool big_endian, enum rec_flag_layout layout, struct rec_branch flags)
{
	struct vet *vet = vet_new(.big_endian = big_endian, .flag_layout = layout,
				  .arch = big_endian ? "ppc64" : "ppc64le");

	flags.from = 0x1120;
	flags.to = 0x1100;
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 50; i++)
		rec_sample(vet->rec, .ip = 0x1100, BRANCHES(flags, flags));
	vet_run(vet);
	return vet;
}

static const struct rec_branch usual = { .predicted = true, .cycles = 9, .type = PERF_BR_COND };

TEST(flags_in_the_other_order_are_an_error_in_either_kind_of_file)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		AUTO(vet) mirrored = run_flags(big_endian, REC_FLAGS_MIRRORED, usual);
		AUTO(vet) swapped = run_flags(big_endian, REC_FLAGS_BYTE_SWAPPED, usual);

		assert_string_equal(assert_only(mirrored, CHECK, PV_ERROR, 100)->cause, "mirrored");
		assert_string_equal(assert_only(swapped, CHECK, PV_ERROR, 100)->cause,
				    "byte-swapped");
	}
}

TEST(every_field_of_the_abi_is_valid_in_either_kind_of_file)
{
	static const struct rec_branch valid[] = {
		{ .predicted = true },
		{ .mispredicted = true },
		{ .cycles = 0xffff, .in_transaction = true },
		{ .type = PERF_BR_EXTEND_ABI, .new_type = 7, .speculation = 3, .privilege = 3 },
	};

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(valid); i++) {
		AUTO(vet) vet = run_flags(i % 2, REC_FLAGS_NATIVE, valid[i / 2]);

		assert_sound(vet);
		assert_outcome(vet, CHECK, OUTCOME_PASSED);
	}
}

TEST(flags_that_are_all_zero_tell_nothing)
{
	AUTO(vet) vet = run_flags(false, REC_FLAGS_MIRRORED, (struct rec_branch){ 0 });

	assert_silent(vet, CHECK);
	assert_int_not_equal(vet_outcome(vet, CHECK)->outcome, OUTCOME_PASSED);
}

TEST(high_bits_that_no_other_order_explains_may_be_a_newer_abi)
{
	AUTO(vet)
	vet = run_flags(false, REC_FLAGS_NATIVE,
			(struct rec_branch){ .predicted = true, .cycles = 9, .reserved = 0x101 });

	assert_only(vet, CHECK, PV_NOTE, 100);
}

TEST(a_few_odd_words_do_not_outvote_the_rest)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	for (int i = 0; i < 200; i++) {
		vet->rec->options.flag_layout = i % 50 ? REC_FLAGS_NATIVE : REC_FLAGS_MIRRORED;
		rec_sample(vet->rec, .ip = 0x1100, BRANCHES(BR(0x1120, 0x1100, .predicted = true)));
	}
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
}
