#include <string.h>

#include "support/vet.h"

#define CHECK "coresight-metadata-inconsistent"

static struct vet *traced(const struct tracing_options *options)
{
	struct vet *vet = vet_new();

	vet_start_trace(vet, options);
	for (uint32_t cpu = 0; cpu < options->cpus; cpu++)
		etm_run(vet->tracing->cpu[cpu], &vet->run, 100);
	tracing_flush(vet->tracing);
	return vet;
}
#define TRACED(...) traced(&(struct tracing_options){ __VA_ARGS__ })

static void assert_cause(struct vet *vet, const char *cause, enum pv_severity severity)
{
	vet_run(vet);
	assert_string_equal(assert_finding(vet, CHECK, severity, 1)->cause, cause);
}

TEST(ids_from_records_and_one_id_on_several_sinks_are_fine)
{
	for (int sinks = 0; sinks < 2; sinks++) {
		AUTO(vet)
		vet = TRACED(.cpus = 2, .header = TRACING_HEADER_V2, .sink_per_cpu = sinks);

		vet_run(vet);
		assert_silent(vet, CHECK);
		assert_outcome(vet, CHECK, OUTCOME_PASSED);
	}
}

TEST(an_id_may_not_change_be_reserved_or_come_in_a_newer_format)
{
	static const uint64_t words[] = { 0x55, 0x70, UINT64_C(1) << 60 | 0x10 };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		AUTO(vet) vet = TRACED(.cpus = 1, .header = TRACING_HEADER_V2);

		rec_hw_id(vet->rec, words[i]);
		assert_cause(vet, "header", PV_WARNING);
	}
}

TEST(two_cpus_on_one_sink_may_not_share_an_id)
{
	AUTO(vet) vet = TRACED(.cpus = 2);

	for (vet->rec->cpu = 0; vet->rec->cpu < 2; vet->rec->cpu++)
		rec_hw_id(vet->rec, 0x10);
	assert_cause(vet, "header", PV_WARNING);
}

TEST(a_header_from_the_future_leaves_the_trace_unchecked)
{
	AUTO(vet) vet = vet_new();
	struct blob *info = rec_begin(vet->rec);
	AUTO(blob) trace = blob_new(false);

	blob_hex(info, "03000000 00000000 0300000000000000 0100000009000000 0000000000000000");
	rec_end(vet->rec, REC_AUXTRACE_INFO, 0);
	blob_fill(trace, 0, 16);
	rec_auxtrace(vet->rec, 0, trace, false);
	assert_cause(vet, "header", PV_WARNING);
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
}

static void add_strangers_trace(struct vet *vet, uint64_t flags)
{
	AUTO(blob) frame = blob_new(false);

	blob_hex(frame, "41 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00");
	rec_aux(vet->rec, 0x100000, frame->size, flags);
	rec_auxtrace(vet->rec, 0x100000, frame, false);
}

TEST(an_unknown_id_is_a_warning_only_if_nothing_else_decodes)
{
	AUTO(vet) beside = TRACED(.cpus = 1);
	AUTO(vet) alone = TRACED(0);

	add_strangers_trace(beside, 0);
	add_strangers_trace(alone, 0);
	assert_cause(beside, "unknown-id", PV_NOTE);
	assert_cause(alone, "unknown-id", PV_WARNING);
}

TEST(one_buffer_cannot_be_both_framed_and_raw)
{
	AUTO(vet) vet = TRACED(.cpus = 1);

	add_strangers_trace(vet, 0x100);
	assert_cause(vet, "header", PV_WARNING);
}

TEST(a_cpus_trace_needs_context_ids_if_several_processes_ran)
{
	AUTO(vet) one = TRACED(.cpus = 1, .etm.no_context_ids = true);
	AUTO(vet) two = TRACED(.cpus = 1, .etm.no_context_ids = true);

	vet_run(one);
	assert_silent(one, CHECK);
	rec_fork(two->rec, 7, 7);
	assert_cause(two, "no-context-id", PV_WARNING);
}

TEST(a_containers_trace_of_one_process_is_followed_without_context_ids)
{
	AUTO(vet) vet = TRACED(.cpus = 2, .in_container = true);

	/* perf lists processes that were not traced, too. */
	vet->rec->pid = 7;
	rec_mmap(vet->rec, .path = "/bin/other", .start = 0x400000, .size = 0x100000);
	vet_supply(vet);
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions > 200);
}

TEST(who_asked_for_context_ids_is_told_to_leave_the_container)
{
	AUTO(vet) vet = TRACED(.cpus = 1, .in_container = true);

	rec_fork(vet->rec, 7, 7);
	assert_cause(vet, "no-context-id", PV_WARNING);
	expect(vet, strstr(vet_finding(vet, CHECK, NULL)->remedy, "outside the container"));
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
}

TEST(user_code_of_thread_zero_is_reported_and_still_compared)
{
	for (int speculative = 0; speculative < 2; speculative++) {
		AUTO(vet) vet = vet_new();

		vet_trace(vet, .etm.speculative = speculative);
		etm_switch(vet->etm, 0);
		etm_run(vet->etm, &vet->run, 100);
		vet_supply(vet);
		assert_cause(vet, "zero-context-id", PV_WARNING);
		assert_outcome(vet, "wrong-image", OUTCOME_PASSED);
	}
}

static void set_header_id(struct vet *vet, uint32_t cpu, uint64_t id)
{
	const uint64_t first_block = 40;
	const uint64_t block_bytes = 80;
	const uint64_t id_in_block = 32;

	rec_overwrite(vet->rec,
		      vet->rec->data_offset + first_block + cpu * block_bytes + id_in_block, id, 8);
}

TEST(ids_in_the_header_that_ran_out_are_reported_though_other_cpus_decode)
{
	static const uint64_t ids[] = { 0x70, 0x80, 0x90 };

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(ids); i++) {
		AUTO(vet) vet = vet_new();

		vet_trace(vet, .cpus = 2, .per_thread = i % 2);
		etm_run(vet->etm, &vet->run, 100);
		tracing_flush(vet->tracing);
		set_header_id(vet, 1, ids[i / 2]);
		assert_cause(vet, "trace-ids", PV_WARNING);
	}
}

TEST(raw_trace_needs_no_ids)
{
	AUTO(vet) vet = TRACED(.cpus = 2, .raw = true);

	set_header_id(vet, 1, 0x70);
	vet_run(vet);
	assert_silent(vet, CHECK);
}

TEST(a_cpu_that_starts_but_is_given_no_id_is_reported)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet, .cpus = 2);
	rec_hw_id(vet->rec, tracing_id(vet->tracing, 0));
	etm_run(vet->etm, &vet->run, 100);
	assert_cause(vet, "trace-ids", PV_WARNING);
}

TEST(a_threads_buffer_cannot_tell_one_id_on_two_sinks_apart)
{
	AUTO(vet) vet = vet_new();

	/* An untimed event has no CPU in its records, so one with it carries the announcements. */
	rec_event(vet->rec, .name = "dummy:u", .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_DUMMY);
	vet_trace(vet, .cpus = 2, .per_thread = true);
	etm_run(vet->etm, &vet->run, 100);
	tracing_flush(vet->tracing);
	vet->rec->event = 0;
	for (vet->rec->cpu = 0; vet->rec->cpu < 2; vet->rec->cpu++)
		rec_hw_id(vet->rec, UINT64_C(1) << 56 | (uint64_t)(1 + vet->rec->cpu) << 8 | 0x10);
	assert_cause(vet, "trace-ids", PV_WARNING);
}
