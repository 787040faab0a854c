#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "support/vet.h"

#define SAMPLES 3000
#define ARCHIVE_ROOM (1 << 20)

enum simpleperf {
	SIMPLEPERF_META_INFO = 129,
	SIMPLEPERF_INIT_MAP = 134,
	SIMPLEPERF_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_SPLIT = 32772,
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_EVENT_ID = 32774,
};

/* One defect at the start and one at the end, so that a result shows how far reading got. */
static void add_samples(struct rec *rec)
{
	struct dice dice = { 1 };

	rec_sample(rec, .ip = REC_PLACEHOLDER);
	for (int i = 2; i < SAMPLES; i++)
		rec_sample(rec, .ip = 0x1000 + dice_below(&dice, 1 << 30));
	rec_sample(rec, .ip = REC_PLACEHOLDER);
}

struct packer {
	struct archive *archive;
	struct blob *out;
};

static struct packer packer_open(int format, int filter)
{
	const struct packer packer = { archive_write_new(), blob_new(false) };

	blob_fill(packer.out, 0, ARCHIVE_ROOM);
	archive_write_set_format(packer.archive, format);
	archive_write_add_filter(packer.archive, filter);
	archive_write_open_memory(packer.archive, packer.out->data, ARCHIVE_ROOM,
				  &packer.out->size);
	return packer;
}

static void packer_add(const struct packer *packer, const char *name, const struct blob *contents,
		       const char *link)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, (link ? AE_IFLNK : AE_IFREG) | 0644);
	archive_entry_set_symlink(entry, link);
	archive_entry_set_size(entry, contents ? (int64_t)contents->size : 0);
	assert_int_equal(archive_write_header(packer->archive, entry), ARCHIVE_OK);
	if (contents)
		assert_int_equal(
			archive_write_data(packer->archive, contents->data, contents->size),
			contents->size);
	archive_entry_free(entry);
}

static struct blob *packer_close(const struct packer *packer)
{
	assert_int_equal(archive_write_free(packer->archive), ARCHIVE_OK);
	return packer->out;
}

static struct blob *packed(const struct blob *contents, int filter)
{
	const struct packer packer = packer_open(ARCHIVE_FORMAT_RAW, filter);

	packer_add(&packer, "perf.data", contents, NULL);
	return packer_close(&packer);
}

static const int filters[] = { ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD,
			       ARCHIVE_FILTER_BZIP2 };

TEST(a_compressed_file_gives_the_findings_of_the_plain_one)
{
	AUTO(vet) vet = vet_new();

	add_samples(vet->rec);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);

	const uint64_t offset =
		assert_only(vet, "deadbeef-address", PV_WARNING, 2)->examples[1].offset;
	AUTO(blob) plain = rec_contents(vet->rec);

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		AUTO(blob) file = packed(plain, filters[i]);

		vet_run_bytes(vet, file);
		assert_int_equal(
			assert_only(vet, "deadbeef-address", PV_WARNING, 2)->examples[1].offset,
			offset);
		assert_int_equal(vet->result->samples, SAMPLES);
	}
}

TEST(a_compressed_file_that_is_cut_is_judged_as_far_as_it_goes)
{
	AUTO(vet) vet = vet_new();

	for (int i = 0; i < 4; i++)
		add_samples(vet->rec);

	AUTO(blob) plain = rec_contents(vet->rec);

	/* bzip2 yields nothing until it has a whole block, and this file is smaller than one. */
	for (size_t i = 0; filters[i] != ARCHIVE_FILTER_BZIP2; i++) {
		AUTO(blob) file = packed(plain, filters[i]);

		file->size /= 2;
		vet_run_bytes(vet, file);
		assert_finding(vet, "truncated-file", PV_ERROR, 1);
		assert_finding(vet, "deadbeef-address", PV_WARNING, ANY_COUNT);
		assert_silent(vet, "malformed-file");
	}
}

TEST(other_files_are_not_recordings_compressed_or_not)
{
	AUTO(vet) vet = vet_new();
	AUTO(blob) text = blob_new(false);

	blob_text(text, "These are notes about a recording.", 256);

	AUTO(blob) gzipped = packed(text, ARCHIVE_FILTER_GZIP);

	vet_run_bytes(vet, text);
	expect(vet, vet->result->state == RESULT_NOT_A_RECORDING && vet->result->error);
	vet_run_bytes(vet, gzipped);
	expect(vet, vet->result->state == RESULT_NOT_A_RECORDING && vet->result->error);
}

TEST(a_recording_may_arrive_on_a_stream)
{
	AUTO(vet) vet = vet_new(.pipe = true);
	int ends[2];

	rec_sample(vet->rec, .ip = REC_PLACEHOLDER);

	AUTO(blob) bytes = rec_contents(vet->rec);

	require(pipe(ends) == 0 &&
		write(ends[1], bytes->data, bytes->size) == (ssize_t)bytes->size);
	close(ends[1]);
	vet_run_fd(vet, ends[0]);
	close(ends[0]);
	assert_only(vet, "deadbeef-address", PV_WARNING, 1);
}

TEST(records_before_damage_in_a_z_stream_are_judged)
{
	AUTO(vet) vet = vet_new(.compression = REC_COMPRESSED);

	add_samples(vet->rec);
	rec_round(vet->rec);

	const uint64_t damaged = vet->rec->size;

	add_samples(vet->rec);
	rec_overwrite(vet->rec, damaged + 8, UINT64_MAX, 8);
	vet_run(vet);
	assert_int_equal(assert_finding(vet, "malformed-file", PV_ERROR, 1)->examples[0].offset,
			 damaged);
	assert_finding(vet, "deadbeef-address", PV_WARNING, 2);
	assert_int_equal(vet->result->samples, SAMPLES);
}

TEST(a_killed_z_recording_is_unpacked_without_its_feature)
{
	AUTO(vet) vet = vet_new(.compression = REC_COMPRESSED, .killed = true);

	add_samples(vet->rec);
	vet_run(vet);
	assert_finding(vet, "truncated-file", PV_ERROR, 1);
	assert_int_equal(vet->result->samples, SAMPLES);
}

TEST(each_part_of_a_directory_has_its_own_stream_and_all_share_mappings)
{
	AUTO(vet) vet = vet_new(.compression = REC_COMPRESSED);
	AUTO(rec) first = rec_new(.bare = true, .compression = REC_COMPRESSED);
	AUTO(rec) empty = rec_new(.bare = true);
	AUTO(rec) last = rec_new(.bare = true, .compression = REC_COMPRESSED);

	blob_u64(rec_feature(vet->rec, REC_FEATURE_DIR_FORMAT), 1);
	rec_round(vet->rec);
	first->time += 100 * REC_TICK;
	rec_sample(first, .ip = 0x1010);
	rec_mmap(last, .path = "/bin/app", .start = 0x1000, .size = 0x1000);
	rec_sample(last, .ip = REC_PLACEHOLDER);
	vet_add_part(vet, first);
	vet_add_part(vet, empty);
	vet_add_part(vet, last);
	vet_run(vet);
	assert_string_equal(spy_sample(vet->seen, 0)->path, "/bin/app");
	assert_string_equal(assert_only(vet, "deadbeef-address", PV_WARNING, 1)->examples[0].part,
			    "data.2");
}

TEST(a_cut_part_does_not_hide_the_next)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) cut = rec_new(.bare = true);
	AUTO(rec) whole = rec_new(.bare = true);

	rec_round(vet->rec);
	rec_sample(cut, .ip = 0x1000);
	rec_cut(cut, rec_sample(cut, .ip = 0x1000) + 20);
	rec_sample(whole, .ip = 0x1000);
	vet_add_part(vet, cut);
	vet_add_part(vet, whole);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_string_equal(assert_only(vet, "truncated-file", PV_ERROR, 1)->examples[0].part,
			    "data.0");
	assert_int_equal(vet->result->samples, 2);
}

TEST(images_are_taken_from_a_perf_archive_tarball)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 500);

	const char *id = vet->file.build_id;
	const struct packer packer = packer_open(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_BZIP2);
	g_autofree char *link = g_strdup_printf(".build-id/%.2s/%s", id, id + 2);
	g_autofree char *folder = g_strdup_printf("../..%s/%s", VET_APP, id);
	g_autofree char *name = g_strdup_printf("%s/elf", folder + strlen("../../"));
	AUTO(blob) elf = objfile_build(&vet->file);

	packer_add(&packer, link, NULL, folder);
	packer_add(&packer, name, elf, NULL);

	AUTO(blob) tarball = packer_close(&packer);

	vet_supply_archive(vet, tarball);
	vet_run(vet);
	assert_verified(vet);
}

TEST(no_flipped_bit_in_a_tarball_makes_a_sound_recording_bad)
{
	/* libarchive writes zstd without a checksum. */
	const int checksummed[] = { ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_BZIP2 };
	struct dice dice = { 7 };

	for (size_t i = 0; i < G_N_ELEMENTS(checksummed); i++) {
		AUTO(vet) vet = vet_new();
		const struct packer packer = packer_open(ARCHIVE_FORMAT_TAR_GNUTAR, checksummed[i]);
		unsigned refused = 0;

		vet_trace(vet);
		etm_run(vet->etm, &vet->run, 2000);

		AUTO(blob) elf = objfile_build(&vet->file);
		AUTO(blob) filler = blob_new(false);

		/* It keeps the checksum far behind the image, as in any real archive. */
		blob_fill(filler, 0, 600 << 10);
		packer_add(&packer, "elf", elf, NULL);
		packer_add(&packer, "filler", filler, NULL);

		AUTO(blob) tarball = packer_close(&packer);

		for (int flip = 0; flip < 25; flip++) {
			uint8_t *byte = &tarball->data[dice_below(&dice, (uint32_t)tarball->size)];
			const uint8_t bit = (uint8_t)(1U << dice_below(&dice, 8));

			*byte ^= bit;
			fd_close(&vet->job.files.archive_fd);
			vet_supply_archive(vet, tarball);
			*byte ^= bit;
			vet_run(vet);
			assert_sound(vet);
			refused += strstr(vet_outcome(vet, "wrong-image")->skip_reason ?: "",
					  "is damaged") != NULL;
		}
		expect(vet, refused >= 20);
	}
}

static struct vet *simpleperf_new(enum rec_user_type compression)
{
	struct vet *vet = vet_new(.host = "", .recorder = "", .compression = compression);
	struct blob *meta = rec_feature(vet->rec, SIMPLEPERF_META_INFO);

	blob_text(meta, "simpleperf_version", 1);
	blob_text(meta, "1.build.1", 1);
	return vet;
}

TEST(simpleperf_splits_large_records)
{
	const size_t piece = UINT16_MAX - 8;
	const size_t size = 100000;
	AUTO(vet) vet = simpleperf_new(0);
	AUTO(blob) whole = blob_new(false);

	blob_u32(whole, SIMPLEPERF_KERNEL_SYMBOL);
	blob_u16(whole, size >> 16);
	blob_u16(whole, size);
	blob_u32(whole, size - 12);
	blob_fill(whole, 'x', size - 12);
	for (size_t at = 0; at < size; at += piece) {
		blob_bytes(rec_begin(vet->rec), whole->data + at, MIN(piece, size - at));
		rec_end(vet->rec, SIMPLEPERF_SPLIT, 0);
	}
	rec_begin(vet->rec);
	rec_end(vet->rec, SIMPLEPERF_SPLIT_END, 0);
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(vet->result->samples, 1);
	assert_true(vet->seen->recording.android);
}

TEST(simpleperf_announces_ids_in_records_and_gives_unknown_ones_to_the_first_event)
{
	AUTO(vet) vet = simpleperf_new(0);

	rec_event(vet->rec, .name = "first");
	rec_event(vet->rec, .name = "second");

	struct blob *ids = rec_begin(vet->rec);

	blob_u64(ids, 1);
	blob_u64(ids, 1);
	blob_u64(ids, 900);
	rec_end(vet->rec, SIMPLEPERF_EVENT_ID, 0);
	rec_sample(vet->rec, .ip = 0x1000, .id = 900);
	rec_sample(vet->rec, .ip = 0x1000, .id = 901);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(spy_sample(vet->seen, 0)->event.index, 1);
	assert_int_equal(spy_sample(vet->seen, 1)->event.index, 0);
}

TEST(simpleperf_keeps_early_mappings_in_a_feature)
{
	const enum rec_user_type compressions[] = { 0, REC_COMPRESSED };

	for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++) {
		AUTO(vet) vet = simpleperf_new(compressions[i]);
		AUTO(rec) early = rec_new(.bare = true, .compression = compressions[i]);

		early->time = 0;
		rec_mmap(early, .path = "/system/bin/app", .start = 0x1000, .size = 0x1000);

		AUTO(blob) records = rec_contents(early);

		blob_bytes(rec_feature(vet->rec, SIMPLEPERF_INIT_MAP), records->data,
			   records->size);
		rec_sample(vet->rec, .ip = 0x1010);
		vet_run(vet);
		assert_sound(vet);
		assert_string_equal(spy_sample(vet->seen, 0)->path, "/system/bin/app");
	}
}

TEST(simpleperf_compresses_trace_apart_and_has_its_own_index)
{
	AUTO(vet) vet = simpleperf_new(REC_COMPRESSED);
	struct rec *rec = vet->rec;

	vet_assemble(vet, "main: nop; nop; b main");
	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 1000);

	AUTO(blob) frames = tracing_take_frames(vet->tracing);
	uint8_t squeezed[1024];
	const size_t size =
		ZSTD_compress(squeezed, sizeof(squeezed), frames->data, frames->size, 1);

	rec_aux(rec, 0, frames->size, 0);
	rec_round(rec);
	blob_u64(rec_begin(rec), size);
	blob_fill(rec->body, 0, 32);
	blob_u64(rec_feature(rec, REC_FEATURE_AUXTRACE), rec_end(rec, REC_AUXTRACE, 0));
	blob_u64(rec_feature(rec, REC_FEATURE_AUXTRACE), 48);
	rec_raw(rec, squeezed, size);
	g_clear_pointer(&rec->features[REC_FEATURE_COMPRESSED], blob_free);
	vet_supply(vet);
	vet_run(vet);
	assert_verified(vet);
	assert_int_equal(vet->result->instructions, 3000);
}

TEST(other_kinds_of_trace_are_stepped_over_and_reported_as_not_checked)
{
	const uint32_t intel_bts = 2;
	AUTO(vet) vet = vet_new(.arch = "x86_64");
	AUTO(blob) trace = blob_new(false);

	rec_event(vet->rec, .name = "intel_bts//u", .pmu = "intel_bts", .type = 8,
		  .exclude_kernel = true);
	blob_u32(rec_begin(vet->rec), intel_bts);
	blob_fill(vet->rec->body, 0, 132);
	rec_end(vet->rec, REC_AUXTRACE_INFO, 0);
	blob_fill(trace, 0, 4096);
	rec_aux(vet->rec, 0, trace->size, 0);
	rec_auxtrace(vet->rec, 0, trace, false);
	vet_run(vet);
	assert_sound(vet);
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
	assert_non_null(strstr(vet->result->undecoded_trace, "Intel BTS trace is not decoded"));
}

TEST(a_gap_in_the_numbers_of_the_parts_is_a_lost_file)
{
	AUTO(vet) vet = vet_new();
	AUTO(rec) part = rec_new(.bare = true);

	rec_round(vet->rec);
	rec_sample(part, .ip = 0x1000);
	vet_add_part(vet, part);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_silent(vet, "truncated-file");

	vet->parts[0].name = "data.1";
	vet_run(vet);
	assert_non_null(
		strstr(assert_finding(vet, "truncated-file", PV_ERROR, 1)->message, "no data.0"));
	assert_int_equal(vet->result->samples, 1);
}
