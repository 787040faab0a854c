#include "support/vet.h"

#define CHECK "zero-timestamp"

TEST(a_tracer_whose_clock_is_zero_is_named_without_any_image)
{
	for (int ete = 0; ete < 2; ete++) {
		AUTO(vet) vet = vet_new();

		vet_trace(vet, .cpus = 2, .etm.ete = ete);
		vet->tracing->cpu[1]->time = 0;
		etm_run(vet->tracing->cpu[0], &vet->run, 1000);
		etm_run(vet->tracing->cpu[1], &vet->run, 1000);

		const uint64_t offset = tracing_flush(vet->tracing);

		vet_run(vet);

		const struct example *example =
			assert_only(vet, CHECK, PV_ERROR, ANY_COUNT)->examples;

		assert_int_equal(example->cpu, 1);
		assert_int_equal(example->trace_id, 0x12);
		assert_int_equal(example->offset, offset);
	}
}

TEST(the_index_counts_from_the_start_of_the_stream_as_in_perfs_dump)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet, .raw = true);
	vet->tracing->aux_offsets[0] = 0x1000;
	etm_packets(vet->etm, "00 00 00 00 00 00 00 00 00 00 00 80  01 00  02 00");
	vet_run(vet);
	assert_int_equal(assert_only(vet, CHECK, PV_ERROR, 1)->examples[0].idx, 0x1000 + 14);
}

TEST(a_zero_after_good_timestamps_is_found_and_is_no_overflow)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 1000);
	etm_timestamp(vet->etm, 0);
	etm_timestamp(vet->etm, 2 * REC_START_TIME);
	etm_run(vet->etm, &vet->run, 1000);
	vet_run(vet);
	assert_only(vet, CHECK, PV_ERROR, 1);
}

TEST(a_packet_of_zeros_replaces_only_the_low_bits)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	vet->etm->time = 0x10000;
	etm_run(vet->etm, &vet->run, 1);
	etm_packets(vet->etm, "02 00");
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(timestamps_may_be_switched_off)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet, .etm.no_timestamps = true);
	etm_run(vet->etm, &vet->run, 5000);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
}

TEST(bytes_before_the_first_sync_and_fragments_too_short_for_a_timestamp_say_nothing)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_packets(vet->etm, "02 00 f7 02 00 f7  00 00 00 00 00 00 00 00 00 00 00 80  01 00");
	vet_run(vet);
	assert_sound(vet);
}

TEST(samples_stamped_zero_are_a_warning)
{
	AUTO(vet) vet = vet_new();

	rec_sample(vet->rec, .ip = 0x1000);
	vet->rec->time = 0;
	rec_sample(vet->rec, .ip = 0x1000);
	rec_sample(vet->rec, .ip = 0x1000);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_int_equal(assert_only(vet, CHECK, PV_WARNING, 2)->total, 3);
	assert_remedy_lacks(vet, CHECK, "samples", "decode");
}

TEST(records_that_perf_makes_up_have_no_time)
{
	AUTO(vet) vet = vet_new();

	vet->rec->time = 0;
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_lost_samples(vet->rec, 0);
	vet->rec->time = REC_START_TIME;
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(samples_without_a_time_field_are_not_stamped_zero)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .without = PERF_SAMPLE_TIME);
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
}

TEST(the_index_counts_a_long_empty_start_of_the_buffer)
{
	static const size_t empty_bytes[] = { 0, 0x40000 };
	uint64_t indexes[2];

	for (size_t i = 0; i < 2; i++) {
		AUTO(vet) vet = vet_new();
		AUTO(blob) buffer = blob_new(false);

		vet_trace(vet);
		etm_packets(vet->etm, "00 00 00 00 00 00 00 00 00 00 00 80  01 00  02 00");

		AUTO(blob) frames = tracing_take_frames(vet->tracing);

		blob_fill(buffer, 0, empty_bytes[i]);
		blob_bytes(buffer, frames->data, frames->size);
		rec_auxtrace(vet->rec, 0, buffer, false);
		vet_run(vet);
		indexes[i] = assert_finding(vet, CHECK, PV_ERROR, 1)->examples[0].idx;
	}
	assert_int_equal(indexes[1], indexes[0] + empty_bytes[1]);
}
