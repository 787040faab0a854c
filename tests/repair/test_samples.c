/*
 * A repaired recording must be, byte for byte, the one that the builder writes without the defect.
 */
#include "support/repaired.h"

#define IP 0x401000
#define KERNEL UINT64_C(0xffff800008001000)

/* Each joins the next, newest first. */
#define A BR(0x401410, 0x401500, .cycles = 1)
#define B BR(0x401310, 0x401400, .cycles = 2)
#define C BR(0x401210, 0x401300, .cycles = 3)
#define FROM_ZERO BR(0, 0x401200)
#define TO_ZERO BR(0x401110, 0)
#define PADDING BR(0, 0)
#define STACK(...) (&(const struct rec_sample){ .ip = IP, BRANCHES(__VA_ARGS__) })
#define EMPTY_STACK (&(const struct rec_sample){ .ip = IP })

static struct rec *one_stack(const char *arch, uint64_t filter, const struct rec_sample *sample)
{
	struct rec *rec = rec_new(.arch = arch);

	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK, .branch_filter = filter);
	rec_add_sample(rec, sample);
	return rec;
}

static void assert_becomes(const char *arch, uint64_t filter, const struct rec_sample *before,
			   const struct rec_sample *after)
{
	AUTO(rec) damaged = one_stack(arch, filter, before);
	AUTO(rec) expected = one_stack(arch, filter, after);
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
	assert_int_equal(repaired_count(repaired, "branch-from-zero") +
				 repaired_count(repaired, "stranded-entries") +
				 repaired_count(repaired, "duplicated-top-entry"),
			 before->branch_count - after->branch_count);
}

static void assert_stays(const char *arch, uint64_t filter, const struct rec_sample *sample)
{
	assert_becomes(arch, filter, sample, sample);
}

TEST(a_zero_at_either_end_of_a_stack_goes_alone)
{
	assert_becomes("ppc64le", 0, STACK(A, B, FROM_ZERO), STACK(A, B));
	assert_becomes("ppc64le", 0, STACK(TO_ZERO, FROM_ZERO, A, B), STACK(A, B));
	assert_becomes("x86_64", 0, STACK(TO_ZERO), EMPTY_STACK);
}

/* The builder cannot write a period of 0, which is the last field before the branch stack. */
static void add_continuation(struct rec *rec, const struct rec_sample *sample)
{
	const uint64_t period_offset = 48;

	rec->time -= REC_TICK;

	const uint64_t offset = rec_add_sample(rec, sample);

	rec_overwrite(rec, offset + period_offset, 0, 8);
}

static void assert_splits(const char *arch, const struct rec_sample *before,
			  const struct rec_sample *newer, const struct rec_sample *older)
{
	AUTO(rec) damaged = one_stack(arch, 0, before);
	AUTO(rec) expected = one_stack(arch, 0, newer);
	AUTO(repaired) repaired = repaired_from(damaged);

	add_continuation(expected, older);
	assert_repaired_to(repaired, expected);
	assert_int_equal(repaired_count(repaired, "split-stacks"), 1);
}

TEST(a_zero_in_the_middle_splits_the_stack)
{
	assert_splits("ppc64le", STACK(A, FROM_ZERO, B, C), STACK(A), STACK(B, C));
	assert_splits("ppc64le", STACK(TO_ZERO, A, B, TO_ZERO, C, FROM_ZERO), STACK(A, B),
		      STACK(C));
	assert_splits("x86_64", STACK(A, PADDING, C), STACK(A), STACK(C));
	assert_splits("x86_64", STACK(A, TO_ZERO, C, PADDING), STACK(A), STACK(C, PADDING));
	assert_splits("x86_64", STACK(A, TO_ZERO, A), STACK(A), STACK(A));
}

static struct rec *without_period(const struct rec_sample *sample)
{
	struct rec *rec = rec_new(.arch = "ppc64le");

	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK, .without = PERF_SAMPLE_PERIOD);
	rec_add_sample(rec, sample);
	return rec;
}

TEST(a_sample_with_no_period_is_not_split_since_it_would_count_twice)
{
	AUTO(rec) damaged = without_period(STACK(TO_ZERO, A, FROM_ZERO, B, FROM_ZERO));
	AUTO(rec) expected = without_period(STACK(A, FROM_ZERO, B));
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
	assert_int_equal(repaired_count(repaired, "inner-zeros"), 1);
}

TEST(no_empty_stack_is_left_before_the_first_full_one)
{
	AUTO(rec) damaged = one_stack("ppc64le", 0, STACK(FROM_ZERO));
	AUTO(rec) expected = rec_new(.arch = "ppc64le");

	rec_add_sample(damaged, EMPTY_STACK);
	rec_add_sample(damaged, STACK(A, B));
	rec_add_sample(damaged, STACK(FROM_ZERO));
	rec_event(expected, .with = PERF_SAMPLE_BRANCH_STACK);
	expected->time += 2 * REC_TICK;
	rec_add_sample(expected, STACK(A, B));
	rec_add_sample(expected, EMPTY_STACK);

	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
	assert_int_equal(repaired_count(repaired, "leading-empty-stacks"), 2);
}

TEST(a_filtered_stack_is_not_cut)
{
	assert_becomes("ppc64le", PERF_SAMPLE_BRANCH_COND, STACK(A, FROM_ZERO, C), STACK(A, C));
}

TEST(a_call_stack_never_skips_a_frame)
{
	assert_becomes("x86_64", PERF_SAMPLE_BRANCH_CALL_STACK, STACK(A, FROM_ZERO, C), STACK(A));
	assert_becomes("x86_64", PERF_SAMPLE_BRANCH_CALL_STACK, STACK(FROM_ZERO, C), EMPTY_STACK);
}

TEST(zeros_by_design_stay)
{
	assert_stays("x86_64", 0, STACK(A, B, PADDING, PADDING));
	assert_becomes("x86_64", 0, STACK(A, TO_ZERO, PADDING), STACK(A, PADDING));
	assert_stays("aarch64", 0,
		     STACK(A, BR(0, 0x401400, .type = PERF_BR_ERET),
			   BR(0x401310, 0, .type = PERF_BR_IRQ), C));
	assert_stays("", 0, STACK(A, BR(0, 0x401400, .type = PERF_BR_ERET), C));
	assert_becomes("aarch64", 0, STACK(A, BR(0, 0x401400, .type = PERF_BR_COND)), STACK(A));
	/* Only a decoder writes stacks with no filter. */
	assert_stays("aarch64", PERF_SAMPLE_BRANCH_HW_INDEX, STACK(A, FROM_ZERO, TO_ZERO, C));
}

TEST(only_an_impossible_top_entry_goes)
{
	assert_becomes("x86_64", 0, STACK(A, A, B), STACK(A, B));
	assert_becomes("x86_64", 0, STACK(A, A, A, B), STACK(A, B));
	assert_becomes("x86_64", 0, STACK(TO_ZERO, A, A), STACK(A));
	assert_becomes("x86_64", 0, STACK(BR(0x403000, IP), BR(0x403000, IP)),
		       STACK(BR(0x403000, IP)));

	assert_stays("x86_64", 0, STACK(BR(0x401040, IP), BR(0x401040, IP)));
	assert_stays("x86_64", 0, STACK(A, B, B));
	assert_stays("x86_64", PERF_SAMPLE_BRANCH_ANY_CALL, STACK(A, A));
	assert_stays("x86_64", 0, STACK(BR(KERNEL, IP), BR(KERNEL, IP)));
}

TEST(a_placeholder_in_a_stack_becomes_a_zero_like_any_other)
{
	assert_becomes("aarch64", PERF_SAMPLE_BRANCH_HW_INDEX,
		       STACK(A, BR(0x401110, REC_PLACEHOLDER), C), STACK(A, TO_ZERO, C));
	assert_becomes("ppc64le", 0, STACK(A, BR(REC_PLACEHOLDER, IP)), STACK(A));
}

static struct rec *branches_and_loads(uint64_t gap)
{
	struct rec *rec = rec_new(.command_line = "perf inject --itrace=b");
	const size_t loads = rec_event(rec, .with = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER,
				       .user_registers = 3);

	rec_event(rec, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .period = 1,
		  .with = PERF_SAMPLE_ADDR);
	rec_sample(rec, .ip = IP, .addr = gap);
	rec_sample(rec, .ip = gap, .addr = IP, .mode = PERF_RECORD_MISC_USER);
	rec->event = loads;
	rec_sample(rec, .ip = IP, .addr = REC_PLACEHOLDER);
	return rec;
}

TEST(a_placeholder_is_cleared_in_code_addresses_only)
{
	AUTO(rec) damaged = branches_and_loads(REC_PLACEHOLDER);
	AUTO(rec) expected = branches_and_loads(0);
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
	assert_int_equal(repaired_count(repaired, "deadbeef-address"), 2);
}

static struct rec *flagged(bool big_endian, enum rec_flag_layout layout, size_t samples)
{
	struct rec *rec = rec_new(.big_endian = big_endian, .flag_layout = layout);

	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK);
	for (size_t i = 0; i < samples; i++)
		rec_sample(rec, .ip = IP,
			   BRANCHES(BR(0x401410, IP, .predicted = true, .cycles = 7),
				    BR(0, 0x401400, .mispredicted = true, .type = PERF_BR_ERET),
				    BR(0x401210, 0x401300)));
	return rec;
}

TEST(flags_are_put_right_in_either_byte_order)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		for (enum rec_flag_layout layout = REC_FLAGS_NATIVE;
		     layout <= REC_FLAGS_BYTE_SWAPPED; layout++) {
			AUTO(rec) damaged = flagged(big_endian, layout, 40);
			AUTO(rec) expected = flagged(big_endian, REC_FLAGS_NATIVE, 40);
			AUTO(repaired) repaired = repaired_from(damaged);

			assert_repaired_to(repaired, expected);
			assert_int_equal(repaired_count(repaired, "branch-flags-endian"),
					 layout == REC_FLAGS_NATIVE ? 0 : 80);
		}
	}
}

TEST(odd_flags_that_prove_nothing_stay)
{
	assert_stays("x86_64", 0, STACK(BR(0x401410, IP, .reserved = 1U << 28)));
}

TEST(flags_that_fit_two_orders_are_not_guessed_at)
{
	AUTO(rec) rec = rec_new(.flag_layout = REC_FLAGS_MIRRORED);

	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK);
	for (size_t i = 0; i < 40; i++)
		rec_sample(rec, .ip = IP, BRANCHES(A));
	AUTO(repaired) repaired = repaired_from(rec);

	assert_repaired_to(repaired, rec);
	assert_int_equal(repaired_count(repaired, "ambiguous-flags"), 40);
}

static struct rec *with_every_field(const struct rec_sample *stack, const uint64_t *counters)
{
	struct rec *rec = rec_new(.arch = "x86_64");
	struct rec_sample sample = *stack;

	rec_event(rec,
		  .with = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			  PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX |
				   REC_BRANCH_COUNTERS,
		  .user_registers = 1, .user_stack_size = 16);
	sample.user_stack_used = 8;
	rec_add_sample(rec, &sample);

	/* The counters come before two words of registers and four of stack. */
	const uint64_t counters_end = rec->size - 48;

	for (size_t i = 0; i < sample.branch_count; i++)
		rec_overwrite(rec, counters_end - 8 * (sample.branch_count - i), counters[i], 8);
	return rec;
}

TEST(counters_stay_with_their_entries_and_other_fields_move_up)
{
	AUTO(rec)
	damaged =
		with_every_field(STACK(TO_ZERO, A, B, FROM_ZERO), (const uint64_t[]){ 1, 2, 3, 4 });
	AUTO(rec) expected = with_every_field(STACK(A, B), (const uint64_t[]){ 2, 3 });
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
}

TEST(a_malformed_sample_is_kept_as_it_is)
{
	assert_stays("ppc64le", 0,
		     &(const struct rec_sample){ BRANCHES(A, FROM_ZERO), .surplus_bytes = 16 });
}
