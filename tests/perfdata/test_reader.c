#include "support/vet.h"

#define ALL_FIELDS ((uint64_t)PERF_SAMPLE_CODE_PAGE_SIZE * 2 - 1)

static const struct {
	const char *name;
	struct rec_options options;
} layouts[] = {
	{ "a plain file", { 0 } },
	{ "pipe mode", { .pipe = true } },
	{ "big-endian", { .big_endian = true } },
	{ "a big-endian pipe", { .big_endian = true, .pipe = true } },
	{ "a 32-bit writer", { .narrow_words = true } },
	{ "a big-endian 32-bit writer", { .big_endian = true, .narrow_words = true } },
	{ "short attrs", { .attr_size = 80 } },
	{ "attrs from the future", { .attr_size = 256 } },
	{ "attrs from the future in a pipe", { .attr_size = 256, .pipe = true } },
	{ "attrs after the features", { .attrs_last = true } },
	{ "version 1", { .old_magic = true, .attr_size = 80 } },
	{ "big-endian version 1", { .old_magic = true, .attr_size = 80, .big_endian = true } },
	{ "-z", { .compression = REC_COMPRESSED } },
	{ "-z with padding", { .compression = REC_COMPRESSED2 } },
	{ "-z cut inside headers", { .compression = REC_COMPRESSED, .compression_chunk = 5 } },
	{ "-z in a big-endian pipe",
	  { .compression = REC_COMPRESSED2,
	    .compression_chunk = 61,
	    .pipe = true,
	    .big_endian = true } },
};

static struct vet *run_one_sample_in(size_t layout)
{
	struct vet *vet = vet_open(&layouts[layout].options);
	struct rec *rec = vet->rec;

	vet->label = layouts[layout].name;
	rec_event(rec, .name = "cycles:u", .exclude_kernel = true,
		  .with = PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(rec, .path = "/bin/app", .start = 0x1000, .size = 0x1000, .file_offset = 0x3000);
	rec_build_id(rec, "/bin/app", "00112233445566778899aabbccddeeff01234567");
	rec_round(rec);
	rec->tid = 4243;
	rec->cpu = 3;
	rec->time = REC_START_TIME + 123456;
	rec_sample(rec, .ip = 0x1010, .addr = 0x7000, .period = 77,
		   FRAMES(PERF_CONTEXT_USER, 0x1010, 0x1800),
		   BRANCHES(BR(0x1040, 0x1010, .mispredicted = true, .in_transaction = true,
			       .cycles = 0x1234, .type = 15, .speculation = 2, .new_type = 3,
			       .privilege = 1),
			    BR(0x1000, 0x1030, .predicted = true, .abort = true)));
	rec_round(rec);
	vet_run(vet);
	return vet;
}

TEST(every_layout_gives_the_same_sample)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		AUTO(vet) vet = run_one_sample_in(i);

		assert_sound(vet);
		expect(vet, vet->result->samples == 1 && vet->result->branch_entries == 2);

		const struct seen_sample *seen = spy_sample(vet->seen, 0);
		const struct pv_sample *sample = &seen->sample;

		expect(vet, sample->pid == REC_PID && sample->tid == 4243 && sample->cpu == 3);
		expect(vet, sample->time == REC_START_TIME + 123456 && sample->period == 77);
		expect(vet, sample->ip == 0x1010 && sample->addr == 0x7000 &&
				    sample->mode == PV_MODE_USER);
		expect(vet, sample->frame_count == 3 && seen->frames[2] == 0x1800);
		expect(vet, seen->branches[0].from == 0x1040 && seen->branches[0].to == 0x1010);
		expect(vet,
		       seen->branches[0].flags == 0x4ef12345 && seen->branches[1].flags == 0xa);
	}
}

TEST(every_layout_gives_the_same_event_mapping_and_features)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		AUTO(vet) vet = run_one_sample_in(i);
		const struct seen_sample *seen = spy_sample(vet->seen, 0);

		expect(vet, seen->event.exclude_kernel && !seen->event.exclude_user);
		expect(vet, g_str_equal(seen->event_name, "cycles:u"));
		expect(vet, g_str_equal(seen->path, "/bin/app") && seen->file_offset == 0x3010);
		expect(vet,
		       g_str_equal(seen->build_id, "00112233445566778899aabbccddeeff01234567"));
		expect(vet, g_strcmp0(vet->result->origin[ORIGIN_HOST], REC_HOST) == 0);
		expect(vet, g_strcmp0(vet->result->origin[ORIGIN_ARCH], "aarch64") == 0);
		expect(vet, vet->seen->recording.big_endian == layouts[i].options.big_endian);
		expect(vet, vet->seen->recording.pipe_mode == layouts[i].options.pipe);
	}
}

TEST(features_describe_the_recorder)
{
	AUTO(vet)
	vet = vet_new(.host = "db-3", .kernel = "6.1.0-18", .recorder = "6.1.76", .arch = "ppc64le",
		      .cpu_model = "POWER9", .recorded_at_sec = 1700000000);

	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_string_equal(vet->result->origin[ORIGIN_HOST], "db-3");
	assert_string_equal(vet->result->origin[ORIGIN_KERNEL], "6.1.0-18");
	assert_string_equal(vet->result->origin[ORIGIN_RECORDER], "perf 6.1.76");
	assert_string_equal(vet->result->origin[ORIGIN_ARCH], "ppc64le");
	assert_string_equal(vet->result->origin[ORIGIN_CPU_MODEL], "POWER9");
	assert_int_equal(vet->result->recorded_at_usec / 1000000, 1700000000);
}

TEST(features_that_are_absent_stay_unknown)
{
	AUTO(vet) vet = vet_new(.host = "", .kernel = "", .recorder = "", .cpu_model = "");

	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_sound(vet);
	expect(vet, !vet->result->origin[ORIGIN_HOST] && !vet->result->origin[ORIGIN_KERNEL] &&
			    !vet->result->origin[ORIGIN_RECORDER] &&
			    !vet->result->origin[ORIGIN_CPU_MODEL]);
	assert_int_equal(vet->result->recorded_at_usec, 0);
}

TEST(unknown_features_keep_their_place_in_the_table)
{
	AUTO(vet) vet = vet_new();

	blob_hex(rec_feature(vet->rec, 1), "ff ff ff");
	blob_hex(rec_feature(vet->rec, 200), "ff");
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_sound(vet);
	assert_string_equal(vet->result->origin[ORIGIN_HOST], REC_HOST);
}

/* A reader that steps wrongly over any field misreads the user stack or the record's end. */
static void read_sample_with(uint64_t fields, uint64_t read_format, bool big_endian)
{
	AUTO(vet) vet = vet_new(.big_endian = big_endian);
	g_autofree char *label =
		g_strdup_printf("fields %#llx, read format %#llx", (unsigned long long)fields,
				(unsigned long long)read_format);

	vet->label = label;
	rec_event(vet->rec, .with = fields | PERF_SAMPLE_STACK_USER,
		  .without = ~(fields | PERF_SAMPLE_STACK_USER), .read_format = read_format,
		  .user_registers = 0x1f1, .interrupt_registers = 0x3, .user_stack_size = 64);
	rec_sample(vet->rec, .ip = 0x1010, FRAMES(0x1010), BRANCHES(BR(0x1000, 0x1010)),
		   .user_stack_used = 24);
	rec_sample(vet->rec, .ip = 0x1020, .no_registers = true);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	expect(vet, vet->result->samples == 2);
	expect(vet, spy_sample(vet->seen, 0)->sample.user_stack_size == 64);
	expect(vet, spy_sample(vet->seen, 0)->sample.user_stack_used == 24);
	expect(vet, spy_sample(vet->seen, 1)->sample.user_stack_used == 0);
}

TEST(each_sample_field_is_stepped_over_exactly)
{
	for (uint64_t field = 1; field <= PERF_SAMPLE_WEIGHT_STRUCT; field <<= 1)
		read_sample_with(field, 0, false);
	read_sample_with(ALL_FIELDS, 0, false);
	read_sample_with(ALL_FIELDS, 0, true);
}

TEST(each_read_format_is_stepped_over_exactly)
{
	for (uint64_t format = 0; format < 32; format++)
		read_sample_with(PERF_SAMPLE_READ, format, false);
}

TEST(absent_fields_are_unknown)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .without = ~(uint64_t)PERF_SAMPLE_IP);
	rec_sample(vet->rec, .ip = 0x1010);
	vet_run(vet);
	assert_int_equal(spy_sample(vet->seen, 0)->sample.pid, PV_UNKNOWN_ID);
	assert_int_equal(spy_sample(vet->seen, 0)->sample.cpu, PV_UNKNOWN_ID);
}

TEST(an_empty_stack_may_lack_its_hardware_index)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER,
		  .user_stack_size = 64,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX);
	rec_sample(vet->rec, .ip = 0x1010, .user_stack_used = 8, BRANCHES(BR(0x1000, 0x1010)));
	rec_sample(vet->rec, .ip = 0x1010, .user_stack_used = 16);
	rec_sample(vet->rec, .ip = 0x1010, .user_stack_used = 24, .omit_hw_index = true);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(spy_sample(vet->seen, i)->sample.user_stack_used, 8 * (i + 1));
}

TEST(one_member_gives_its_whole_group_branch_counters)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .group_size = 2);
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | REC_BRANCH_COUNTERS);
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	for (vet->rec->event = 0; vet->rec->event < 3; vet->rec->event++)
		rec_sample(vet->rec, .ip = 0x1010, BRANCHES(BR(0x1000, 0x1010)));
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(vet->result->branch_entries, 3);
}

static void read_two_events(uint64_t with, uint64_t without, uint64_t second_lacks)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "first", .with = with, .without = without);
	rec_event(vet->rec, .name = "second", .with = with | PERF_SAMPLE_CALLCHAIN,
		  .without = without | second_lacks);
	rec_mmap(vet->rec, .path = "/bin/app", .start = 0x1000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0x1010, FRAMES(0x1010, 0x1800));
	vet->rec->event = 0;
	rec_sample(vet->rec, .ip = 0x1020);
	vet_run(vet);
	assert_sound(vet);
	assert_string_equal(spy_sample(vet->seen, 0)->event_name, "second");
	assert_int_equal(spy_sample(vet->seen, 0)->frames[1], 0x1800);
	assert_string_equal(spy_sample(vet->seen, 1)->event_name, "first");
	assert_string_equal(spy_sample(vet->seen, 1)->path, "/bin/app");
}

TEST(events_with_different_layouts_are_told_apart_by_identifier)
{
	read_two_events(0, 0, PERF_SAMPLE_CPU | PERF_SAMPLE_TIME);
}

TEST(events_are_told_apart_by_an_id_among_the_fields)
{
	read_two_events(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_IDENTIFIER, 0);
}

TEST(a_pipe_may_add_an_event_late)
{
	AUTO(vet) vet = vet_new(.pipe = true);

	rec_sample(vet->rec, .ip = 0x1000);
	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN);
	rec_sample(vet->rec, .ip = 0x1010, FRAMES(0x1010));
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(spy_sample(vet->seen, 1)->event.index, 1);
	assert_int_equal(spy_sample(vet->seen, 1)->sample.frame_count, 1);
}

TEST(records_need_no_trailer)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .no_sample_id_all = true);
	rec_comm(vet->rec, "app");
	rec_mmap(vet->rec, .path = "/a", .start = 0x1000, .size = 0x1000, .old_style = true);
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_sound(vet);
	assert_string_equal(spy_sample(vet->seen, 0)->path, "/a");
}

TEST(tracing_data_is_followed_by_bytes_that_its_size_leaves_out)
{
	static const uint8_t formats[24];
	AUTO(vet) vet = vet_new(.pipe = true);

	blob_u32(rec_begin(vet->rec), sizeof(formats));
	rec_end(vet->rec, REC_HEADER_TRACING_DATA, 0);
	rec_raw(vet->rec, formats, sizeof(formats));

	const uint64_t offset = rec_sample(vet->rec, .ip = 0x1000);

	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(spy_sample(vet->seen, 0)->sample.offset, offset);
}

TEST(the_cookie_of_a_deferred_callchain_is_no_frame)
{
	const uint64_t user_deferred = (uint64_t)-640;
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN, .defer_callchain = true);
	rec_sample(vet->rec, .ip = VET_KERNEL_BASE,
		   FRAMES(PERF_CONTEXT_KERNEL, VET_KERNEL_BASE, user_deferred, 0x77));
	vet_run(vet);
	assert_true(spy_sample(vet->seen, 0)->sample.user_frames_deferred);
	assert_in_range(spy_sample(vet->seen, 0)->sample.frame_count, 2, 3);
}

TEST(guest_samples_are_not_looked_up_in_the_host)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = "/usr/bin/qemu", .start = 0x1000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0x1010, .mode = PERF_RECORD_MISC_GUEST_USER);
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(spy_sample(vet->seen, 0)->sample.mode, PV_MODE_GUEST_USER);
	assert_string_equal(spy_sample(vet->seen, 0)->path, "");
}
