/* Whatever holds the samples must stay right when they shrink, and be finished when it is cut. */
#include "perfdata/cursor.h"
#include "support/repaired.h"
#include "support/vet.h"

#define SOUND BR(0x401410, 0x401500)
#define UNKNOWN_TYPE 200
#define UNKNOWN_FEATURE 77
#define TRACE_BYTES 104
#define SIMPLEPERF_META_INFO 129
#define HIPERF_SYMBOLS 192
#define SPLIT 32772
#define SPLIT_END 32773
#define DATA_OFFSET 40
#define DATA_SIZE 48
#define ROUNDS 3

static void add_stack(struct rec *rec, bool damaged)
{
	if (damaged)
		rec_sample(rec, .ip = 0x401500, BRANCHES(SOUND, BR(0, 0x401400)));
	else
		rec_sample(rec, .ip = 0x401500, BRANCHES(SOUND));
}

static struct rec *begin(struct rec_options options)
{
	options.arch = "ppc64";

	struct rec *rec = rec_open(&options);

	rec_event(rec, .name = "instructions");
	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK);
	blob_text(rec_feature(rec, UNKNOWN_FEATURE), "from the future", 8);
	return rec;
}

/* What repair makes of a compressed recording: plain records, and the features that it had. */
static struct rec *begin_unpacked(struct rec_options options)
{
	AUTO(rec) packed = begin(options);

	options.compression = 0;
	struct rec *rec = begin(options);

	rec_finish(packed);
	const struct blob *feature = packed->features[REC_FEATURE_COMPRESSED];

	if (feature)
		blob_bytes(rec_feature(rec, REC_FEATURE_COMPRESSED), feature->data, feature->size);
	return rec;
}

static uint64_t add_trace(struct rec *rec, uint64_t aux_offset)
{
	AUTO(blob) trace = blob_new(false);

	blob_fill(trace, 0x5a, TRACE_BYTES);
	return rec_auxtrace(rec, aux_offset, trace, false);
}

static struct rec *mixed(struct rec *rec, bool damaged)
{
	for (uint64_t i = 0; i < ROUNDS; i++) {
		rec_comm(rec, "app");
		add_stack(rec, damaged);
		rec_round(rec);
		blob_text(rec_begin(rec), "unknown", 8);
		rec_end(rec, UNKNOWN_TYPE, 5);
		add_trace(rec, i * TRACE_BYTES);
	}
	return rec;
}

static const struct rec_options containers[] = {
	{ 0 },
	{ .pipe = true },
	{ .big_endian = true },
	{ .big_endian = true, .narrow_words = true },
	{ .big_endian = true, .pipe = true },
	{ .attrs_last = true },
	{ .old_magic = true },
	{ .attr_size = 200 },
	{ .compression = REC_COMPRESSED },
	{ .compression = REC_COMPRESSED2, .big_endian = true, .attrs_last = true },
	{ .compression = REC_COMPRESSED, .pipe = true },
};

static uint64_t word_at(const struct blob *blob, uint64_t offset)
{
	require(offset + 8 <= blob->size);
	return load_u64(blob->data + offset, blob->big_endian);
}

static uint64_t data_end(const struct blob *recording)
{
	return word_at(recording, DATA_OFFSET) + word_at(recording, DATA_SIZE);
}

TEST(nothing_to_fix_is_copied_byte_for_byte)
{
	for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
		AUTO(rec) sound = mixed(begin(containers[i]), false);
		AUTO(repaired) repaired = repaired_from(sound);

		assert_repaired_to(repaired, sound);
		assert_int_equal(repaired->log->note_count, 0);
	}
}

TEST(index_features_and_unknown_records_survive_shrinking)
{
	for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
		AUTO(rec) damaged = mixed(begin(containers[i]), true);
		AUTO(rec) expected = mixed(begin_unpacked(containers[i]), false);
		AUTO(repaired) repaired = repaired_from(damaged);

		assert_repaired_to(repaired, expected);
		assert_int_equal(repaired_count(repaired, "branch-from-zero"), ROUNDS);
		assert_int_equal(repaired_count(repaired, "unpacked-records"),
				 containers[i].compression ? 2 * ROUNDS : 0);
	}
}

static struct rec *many_stacks(struct rec *rec, bool damaged)
{
	for (size_t i = 0; i < 10000; i++)
		add_stack(rec, damaged && i % 4000 == 1);
	return rec;
}

TEST(records_may_straddle_buffers_and_compressed_records)
{
	for (size_t chunk = 0; chunk <= 1001; chunk += 1001) {
		const struct rec_options options = { .compression = chunk ? REC_COMPRESSED : 0,
						     .compression_chunk = chunk };
		AUTO(rec) damaged = many_stacks(begin(options), true);
		AUTO(rec) expected = many_stacks(begin_unpacked(options), false);
		AUTO(repaired) repaired = repaired_from(damaged);

		assert_repaired_to(repaired, expected);
	}
}

static void assert_finished(struct vet *vet, const struct repaired *repaired, uint64_t samples)
{
	AUTO(repaired) again = repaired_from_bytes(repaired->bytes);

	assert_int_equal(again->log->note_count, 0);
	vet_allow(vet, "unmapped-samples");
	vet_allow(vet, "no-samples");
	vet_allow(vet, "coresight-metadata-inconsistent");
	vet_run_bytes(vet, repaired->bytes);
	assert_sound(vet);
	assert_int_equal(vet->result->samples, samples);
}

TEST(a_cut_anywhere_keeps_every_whole_sample)
{
	AUTO(vet) vet = vet_new();

	for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
		AUTO(rec) rec = mixed(begin(containers[i]), true);
		AUTO(blob) whole = rec_contents(rec);
		struct blob cut = *whole;

		for (cut.size = 0; cut.size < whole->size; cut.size += 13) {
			AUTO(repaired) repaired = repaired_from_bytes(&cut);

			vet_run_bytes(vet, &cut);
			if (repaired->log->error) {
				assert_refused(repaired, "nothing to save");
				assert_int_equal(vet->result->samples, 0);
			} else {
				assert_finished(vet, repaired, vet->result->samples);
			}
		}
	}
}

TEST(a_cut_in_the_features_keeps_those_before_it)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) rec = mixed(begin((struct rec_options){ 0 }), false);

	rec_finish(rec);
	rec_cut(rec, rec->size - 1);
	AUTO(repaired) repaired = repaired_from(rec);

	assert_finished(vet, repaired, ROUNDS);
	assert_string_equal(vet->result->origin[ORIGIN_HOST], REC_HOST);
	assert_int_equal(repaired_count(repaired, "missing-features"), 1);
	assert_int_equal(repaired_count(repaired, "missing-records"), 0);
}

TEST(a_killed_recording_gets_its_trace_index_and_keeps_cut_trace)
{
	AUTO(rec) rec = begin((struct rec_options){ .killed = true });
	const uint64_t first = add_trace(rec, 0);
	const uint64_t second = add_trace(rec, TRACE_BYTES);

	rec_cut(rec, second + 48 + 37);
	AUTO(repaired) repaired = repaired_from(rec);
	const struct blob *out = repaired->bytes;
	/* The table has BRANCH_STACK, then AUXTRACE. */
	const uint64_t index = word_at(out, data_end(out) + 16);

	assert_int_equal(data_end(out), second + 48 + 32);
	assert_int_equal(word_at(out, second + 8), 32);
	assert_int_equal(word_at(out, index), 2);
	assert_int_equal(word_at(out, index + 8), first);
	assert_int_equal(word_at(out, index + 24), second);
	assert_int_equal(word_at(out, index + 32), 48);
	assert_int_equal(repaired_count(repaired, "partial-record"), 5);
}

static struct rec *garbled(struct rec_options options, bool damaged, uint8_t filling)
{
	struct rec *rec = begin(options);
	const uint8_t junk[24] = { [20] = filling };

	add_stack(rec, damaged);
	rec_round(rec);
	rec_raw(rec, junk, sizeof(junk));
	return rec;
}

TEST(what_lies_behind_a_garbled_record_is_kept)
{
	AUTO(rec) damaged = garbled((struct rec_options){ 0 }, true, 0);
	AUTO(rec) expected = garbled((struct rec_options){ 0 }, false, 0);
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
}

TEST(an_unfinished_file_loses_its_tail_only_if_that_is_all_zeros)
{
	for (uint8_t filling = 0; filling < 2; filling++) {
		AUTO(rec) rec = garbled((struct rec_options){ .killed = true }, false, filling);
		AUTO(repaired) repaired = repaired_from(rec);

		assert_int_equal(data_end(repaired->bytes), rec->size - (filling ? 0 : 24));
	}
}

static struct rec *from_simpleperf(struct rec_options options, bool damaged)
{
	struct rec *rec = begin(options);

	rec_feature(rec, SIMPLEPERF_META_INFO);
	add_stack(rec, damaged);
	for (size_t i = 0; i < 2; i++) {
		blob_fill(rec_begin(rec), 0x7f, 40001);
		rec_end(rec, SPLIT, 0);
	}
	rec_begin(rec);
	rec_end(rec, SPLIT_END, 0);
	add_stack(rec, damaged);
	add_trace(rec, 0);
	/* Its index has no count. */
	blob_drop_front(rec_feature(rec, REC_FEATURE_AUXTRACE), 8);
	return rec;
}

TEST(simpleperf_keeps_its_split_records_and_its_kind_of_index)
{
	AUTO(rec) damaged = from_simpleperf((struct rec_options){ 0 }, true);
	AUTO(rec) expected = from_simpleperf((struct rec_options){ 0 }, false);
	AUTO(repaired) repaired = repaired_from(damaged);

	assert_repaired_to(repaired, expected);
}

TEST(a_cut_is_repaired_in_whatever_order_the_features_lie)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) rec = begin((struct rec_options){ 0 });

	blob_bytes(rec_feature(rec, SIMPLEPERF_META_INFO), "key\0val", 8);
	add_stack(rec, false);
	AUTO(blob) bytes = rec_contents(rec);

	/* The first feature, HOSTNAME, now comes last, and is cut. */
	blob_set(bytes, data_end(bytes), bytes->size, 8);
	blob_fill(bytes, 0, 10);
	AUTO(repaired) repaired = repaired_from_bytes(bytes);

	assert_int_equal(repaired_count(repaired, "missing-features"), 1);
	assert_finished(vet, repaired, 1);
}

TEST(a_cut_does_not_change_the_dialect)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) hiperf = begin((struct rec_options){ 0 });

	blob_u32(rec_feature(hiperf, REC_FEATURE_CMDLINE), 14);
	blob_text(rec_feature(hiperf, REC_FEATURE_CMDLINE), "hiperf record", 1);
	blob_u64(rec_feature(hiperf, HIPERF_SYMBOLS), 0);
	add_stack(hiperf, false);
	rec_finish(hiperf);
	rec_cut(hiperf, hiperf->size - 1);
	AUTO(repaired) of_hiperf = repaired_from(hiperf);

	assert_finished(vet, of_hiperf, 1);

	AUTO(rec) simpleperf = begin((struct rec_options){ .killed = true });

	rec_feature(simpleperf, SIMPLEPERF_META_INFO);
	/* simpleperf does not list every id. */
	simpleperf->event = 0;
	rec_sample(simpleperf, .ip = 0x401500, .id = 999);
	AUTO(repaired) of_simpleperf = repaired_from(simpleperf);

	assert_finished(vet, of_simpleperf, 1);
}

TEST(half_a_split_record_is_dropped)
{
	AUTO(rec) rec = from_simpleperf((struct rec_options){ 0 }, false);

	rec_cut(rec, 60000);
	AUTO(repaired) repaired = repaired_from(rec);

	assert_null(repaired->log->error);
	assert_in_range(repaired_count(repaired, "partial-record"), 59000, 60000);
}

TEST(what_cannot_be_repaired_without_loss_is_refused)
{
	const struct rec_options compressed = { .compression = REC_COMPRESSED };
	AUTO(rec) android = from_simpleperf(compressed, true);
	AUTO(repaired) of_android = repaired_from(android);

	assert_refused(of_android, "simpleperf");

	AUTO(rec) unreadable = garbled(compressed, true, 1);
	AUTO(repaired) of_unreadable = repaired_from(unreadable);

	assert_refused(of_unreadable, "perf record -z");

	AUTO(rec) header = mixed(begin((struct rec_options){ 0 }), true);

	rec_overwrite(header, 16, 3, 8);
	AUTO(repaired) of_header = repaired_from(header);

	assert_refused(of_header, "malformed header");
}

TEST(no_overwritten_byte_costs_a_sample_or_does_harm)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) rec = mixed(begin((struct rec_options){ 0 }), true);
	AUTO(blob) bytes = rec_contents(rec);

	for (size_t at = 8; at < data_end(bytes) + 200; at++) {
		bytes->data[at] ^= 0x18;
		AUTO(repaired) repaired = repaired_from_bytes(bytes);

		if (!repaired->log->error) {
			vet_run_bytes(vet, bytes);

			const uint64_t samples = vet->result->samples;

			vet_run_bytes(vet, repaired->bytes);
			assert_int_equal(vet->result->samples, samples);
		}
		bytes->data[at] ^= 0x18;
	}
}
