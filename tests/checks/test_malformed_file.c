#include <string.h>

#include "support/vet.h"

#define CHECK "malformed-file"
#define SIZE_FIELD 6

static void assert_malformed_at(struct vet *vet, uint64_t offset, uint64_t samples_seen)
{
	vet_run(vet);
	expect(vet, assert_only(vet, CHECK, PV_ERROR, 1)->examples[0].offset == offset);
	expect(vet, vet->seen->samples->len == samples_seen);
}

TEST(a_record_size_below_the_header_or_past_the_section_ends_the_reading)
{
	static const uint16_t sizes[] = { 0, 7, 0x8000 };

	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		AUTO(vet) vet = vet_new();

		rec_sample(vet->rec, .ip = 0x1000);

		const uint64_t offset = rec_sample(vet->rec, .ip = 0x1000);

		rec_sample(vet->rec, .ip = 0x1000);
		rec_overwrite(vet->rec, offset + SIZE_FIELD, sizes[i], 2);
		assert_malformed_at(vet, offset, 1);
		assert_false(vet->seen->recording.read_to_end);
	}
}

TEST(a_sample_too_short_or_too_long_is_left_out_and_the_rest_are_read)
{
	for (int surplus = -8; surplus <= 8; surplus += 16) {
		AUTO(vet) vet = vet_new();
		const uint64_t offset =
			rec_sample(vet->rec, .ip = REC_PLACEHOLDER, .surplus_bytes = surplus);

		rec_sample(vet->rec, .ip = 0x1000);
		assert_malformed_at(vet, offset, 1);
	}
}

TEST(a_stack_shifted_by_a_missing_hardware_index_imitates_no_other_defect)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1200, .omit_hw_index = true,
			   BRANCHES(BR(0x1120, 0x1200), BR(0x1010, 0x1100)));
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 100);
}

TEST(a_count_that_overruns_its_sample_is_caught_even_if_its_size_wraps)
{
	static const uint64_t fields[] = { PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_BRANCH_STACK,
					   PERF_SAMPLE_STACK_USER };
	static const uint64_t counts[] = { 1, UINT64_C(1) << 61, UINT64_MAX };

	for (size_t i = 0; i < 9; i++) {
		AUTO(vet) vet = vet_new();

		rec_event(vet->rec, .with = fields[i / 3]);

		const uint64_t offset = rec_sample(vet->rec, .ip = 0x1000);

		rec_overwrite(vet->rec, vet->rec->size - 8, counts[i % 3], 8);
		assert_malformed_at(vet, offset, 0);
	}
}

TEST(a_sample_of_no_known_event_is_malformed)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "first");
	rec_event(vet->rec, .name = "second");
	assert_malformed_at(vet, rec_sample(vet->rec, .ip = 0x1000, .id = 999), 0);
}

TEST(a_record_too_short_for_its_type_is_malformed)
{
	static const uint32_t types[] = { PERF_RECORD_MMAP,	 PERF_RECORD_MMAP2,
					  PERF_RECORD_FORK,	 PERF_RECORD_COMM,
					  PERF_RECORD_LOST,	 PERF_RECORD_AUX,
					  PERF_RECORD_TEXT_POKE, REC_AUXTRACE };

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		AUTO(vet) vet = vet_new();

		rec_begin(vet->rec);

		const uint64_t offset = rec_end(vet->rec, types[i], 0);

		rec_sample(vet->rec, .ip = 0x1000);
		assert_malformed_at(vet, offset, 1);
	}
}

TEST(stray_padding_in_the_build_id_table_is_malformed)
{
	AUTO(vet) vet = vet_new();

	rec_build_id(vet->rec, "/a", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
	blob_fill(rec_feature(vet->rec, REC_FEATURE_BUILD_ID), 0, 8);
	rec_build_id(vet->rec, "/b", "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb");
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	assert_int_equal(vet->result->samples, 1);
}

TEST(a_feature_whose_text_overruns_it_is_malformed)
{
	AUTO(vet) vet = vet_new();

	blob_hex(rec_feature(vet->rec, REC_FEATURE_HOSTNAME), "ff ff ff 7f 41 00");
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
	assert_string_equal(vet->result->origin[ORIGIN_ARCH], "aarch64");
}

TEST(an_impossible_header_is_malformed)
{
	static const uint64_t header_size = 8;
	static const uint64_t attr_size = 16;
	static const uint64_t data_offset = 40;
	const uint64_t fields[] = { header_size, attr_size, data_offset };

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		AUTO(vet) vet = vet_new();

		rec_sample(vet->rec, .ip = 0x1000);
		rec_overwrite(vet->rec, fields[i], 0, 8);
		assert_malformed_at(vet, fields[i], 0);
	}
}

TEST(unknown_record_types_and_a_closing_total_of_no_event_are_fine)
{
	AUTO(vet) vet = vet_new();

	blob_fill(rec_begin(vet->rec), 0xff, 24);
	rec_end(vet->rec, 50, 0);
	blob_fill(rec_begin(vet->rec), 0xff, 24);
	rec_end(vet->rec, 200, 0);
	rec_sample(vet->rec, .ip = 0x1000);
	rec_lost_samples(vet->rec, 0);
	rec_overwrite(vet->rec, vet->rec->size - 8, UINT64_MAX, 8);
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(a_sample_field_from_the_future_is_not_checked)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = UINT64_C(1) << 30);
	rec_sample(vet->rec, .ip = 0x1000, .surplus_bytes = 24);
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(spy_sample(vet->seen, 0)->sample.ip, 0x1000);
}

TEST(lines_of_text_among_the_records_are_the_programs_output)
{
	static const char *const lines[] = { "request served\nrequest served\n", "ok\n",
					     "\033[1mgr\xc3\xbc\xc3\x9f\r\n" };

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(lines); i++) {
		AUTO(vet) vet = vet_new(.pipe = i % 2);

		rec_sample(vet->rec, .ip = 0x1000);

		const uint64_t offset = rec_raw(vet->rec, lines[i / 2], strlen(lines[i / 2]));

		rec_sample(vet->rec, .ip = 0x1000);
		assert_malformed_at(vet, offset, 1);
		assert_remedy(vet, CHECK, "program-output", "-o perf.data");
	}
}

TEST(a_path_where_a_record_should_be_is_no_output)
{
	AUTO(vet) vet = vet_new();

	rec_raw(vet->rec, "/usr/lib/libc.so.6\0\0\n\0\0", 24);
	vet_run(vet);
	assert_remedy(vet, CHECK, "record", "Copy the file again");
}

static struct vet *without_events(uint32_t record_type)
{
	const uint64_t attrs_size_field = 32;
	struct vet *vet = vet_new();

	blob_fill(rec_begin(vet->rec), 0, 64);
	rec_end(vet->rec, record_type, 0);
	rec_overwrite(vet->rec, attrs_size_field, 0, 8);
	vet_run(vet);
	return vet;
}

TEST(a_file_needs_events_only_for_the_kernels_records)
{
	const uint32_t scheduler_counts = 85;
	AUTO(vet) counts = without_events(scheduler_counts);
	AUTO(vet) samples = without_events(PERF_RECORD_SAMPLE);

	assert_sound(counts);
	assert_string_equal(assert_only(samples, CHECK, PV_ERROR, 1)->cause, "header");
}

TEST(the_tail_that_perf_never_flushed_is_missed_even_between_two_records)
{
	AUTO(vet) vet = vet_new();
	uint8_t plain[256] = { 0 };
	uint8_t packed[512];

	/* Each of these is a whole FINISHED_ROUND record. */
	for (size_t at = 0; at < sizeof(plain); at += 8) {
		plain[at] = REC_FINISHED_ROUND;
		plain[at + 6] = 8;
	}
	rec_sample(vet->rec, .ip = 0x1000);
	blob_bytes(rec_begin(vet->rec), packed,
		   ZSTD_compress(packed, sizeof(packed), plain, sizeof(plain), 1) - 2);
	rec_end(vet->rec, REC_COMPRESSED, 0);
	vet_run(vet);
	assert_remedy(vet, "malformed-file", "compression", "never wrote the end");
}
