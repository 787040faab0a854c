/* Whose records they are, when they were written, and what was lost or damaged. */
#include "builder/spe.h"
#include "support/vet.h"

#define OTHER_PID 5000
#define RECORDS 200

struct session {
	struct vet *vet;
	struct spe *spe;
	struct program *other;
};

static void session_done(struct session *session)
{
	spe_free(session->spe);
	vet_free(session->vet);
	program_free(session->other);
}
#define SESSION(name, ...)                                           \
	__attribute__((cleanup(session_done))) struct session name = \
		session_start(&(struct spe_options){ __VA_ARGS__ })

static struct session session_start(const struct spe_options *options)
{
	struct vet *vet = vet_new(.arch = "aarch64");
	struct spe *spe = spe_start(vet->rec, options);

	vet_program(vet, program_generate(.seed = 1, .functions = 10));
	rec_exec(vet->rec, "app");
	rec_map(vet->rec, &vet->file);
	vet_supply(vet);
	return (struct session){ .vet = vet, .spe = spe };
}

static void add_records(struct session *session, size_t count)
{
	spe_sample(session->spe, &session->vet->run, count);
}

static struct vet *finish(struct session *session)
{
	spe_flush(session->spe);
	vet_run(session->vet);
	return session->vet;
}

/* Two programs at one address take turns, so a record given to the wrong one convicts it. */
static struct vet *run_two_processes(struct session *session, bool switches, uint32_t context_shift)
{
	struct vet *vet = session->vet;

	session->other = program_generate(.seed = 2, .functions = 10);

	const struct objfile file = OBJFILE(session->other, .path = "/opt/demo/other");
	struct execution runs[] = { vet->run, EXECUTION(session->other) };

	objfile_save(&file, vet->symfs);
	rec_fork(vet->rec, OTHER_PID, OTHER_PID);
	vet->rec->pid = OTHER_PID;
	rec_exec(vet->rec, "other");
	rec_map(vet->rec, &file);
	for (int turn = 0; turn < 6; turn++) {
		const uint32_t pid = turn % 2 ? OTHER_PID : REC_PID;

		if (switches)
			spe_switch(session->spe, pid);
		vet->rec->pid = pid + context_shift;
		spe_sample(session->spe, &runs[turn % 2], RECORDS);
		vet->rec->pid = pid;
	}
	return finish(session);
}

TEST(contexts_or_switch_records_tell_processes_apart)
{
	SESSION(contexts, .cpus = 1);
	SESSION(switches, .no_context = true);
	SESSION(container, .cpus = 1);
	const struct vet *vets[] = { run_two_processes(&contexts, false, 0),
				     run_two_processes(&switches, true, 0),
				     run_two_processes(&container, true, 70000) };

	for (size_t i = 0; i < G_N_ELEMENTS(vets); i++) {
		assert_verified(vets[i]);
		expect(vets[i], vets[i]->result->verified_percent == 100);
		expect(vets[i], vets[i]->result->images->len == 2);
	}
}

TEST(with_neither_it_is_a_skip_that_says_so)
{
	SESSION(session, .no_context = true);
	const struct vet *vet = run_two_processes(&session, false, 0);

	assert_sound(vet);
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
	expect(vet, strstr(vet_outcome(vet, "wrong-image")->skip_reason, "--per-thread"));
}

TEST(a_lone_process_needs_neither)
{
	SESSION(session, .no_context = true, .no_timestamps = true);

	add_records(&session, RECORDS);
	finish(&session);
	assert_verified(session.vet);
}

TEST(a_record_sees_the_mappings_of_its_time)
{
	SESSION(session, .cpus = 1);

	session.other = program_generate(.seed = 2, .functions = 10);

	const struct objfile file = OBJFILE(session.other, .path = "/opt/demo/other");

	objfile_save(&file, session.vet->symfs);
	add_records(&session, RECORDS);
	rec_exec(session.vet->rec, "other");
	rec_map(session.vet->rec, &file);
	spe_sample(session.spe, &EXECUTION(session.other), RECORDS);
	finish(&session);
	assert_verified(session.vet);
	expect(session.vet, session.vet->result->images->len == 2);
}

TEST(zero_and_wrapped_timestamps_go_to_their_checks_alone)
{
	static const uint64_t zero = 0;
	static const uint64_t before_the_clock_started = 5;
	SESSION(stopped, .cpus = 1);
	SESSION(reset, .cpus = 1);
	SESSION(thread, .per_thread = true);

	stopped.spe->stuck_ticks = thread.spe->stuck_ticks = &zero;
	reset.spe->stuck_ticks = &before_the_clock_started;
	add_records(&stopped, RECORDS);
	add_records(&reset, RECORDS);
	add_records(&thread, RECORDS);
	assert_only(finish(&stopped), "zero-timestamp", PV_WARNING, RECORDS);
	assert_only(finish(&reset), "timestamp-overflow", PV_WARNING, RECORDS);
	assert_null(strstr(assert_only(finish(&thread), "zero-timestamp", PV_NOTE, RECORDS)->remedy,
			   "--per-thread"));
}

TEST(timestamps_may_fall)
{
	SESSION(session, .cpus = 1);

	session.vet->rec->time += 1000000;
	add_records(&session, RECORDS);
	session.vet->rec->time -= 500000;
	add_records(&session, RECORDS);
	finish(&session);
	assert_verified(session.vet);
}

TEST(zero_addresses_count_only_in_retired_records)
{
	SESSION(session, .cpus = 1);
	const uint64_t pc = program_address(session.vet->program, "main");

	add_records(&session, RECORDS);
	for (int i = 0; i < 3; i++) {
		spe_record(session.spe, .pc = 0);
		spe_record(session.spe, .pc = 0, .speculated = true);
		spe_record(session.spe, .pc = pc, .class = SPE_INDIRECT, .speculated = true);
	}
	assert_string_equal(assert_only(finish(&session), "branch-from-zero", PV_WARNING, 3)->cause,
			    "spe-pc");
}

TEST(damaged_records_are_counted_and_judge_nothing)
{
	SESSION(session, .cpus = 1);

	for (int i = 0; i < 10; i++) {
		add_records(&session, RECORDS / 10);
		blob_hex(session.spe->out[0], "ff");
		spe_record(session.spe, .pc = program_address(session.vet->program, "main"),
			   .class = SPE_INDIRECT);
	}
	assert_only(finish(&session), "malformed-file", PV_WARNING, 10);
	expect(session.vet, session.vet->result->spe_records == RECORDS + 10);
	expect(session.vet, session.vet->result->samples == 0);
}

TEST(a_record_may_lie_in_two_buffers)
{
	SESSION(session, .cpus = 1);
	struct blob *out = session.spe->out[0];
	AUTO(blob) rest = blob_new(false);

	add_records(&session, RECORDS);
	blob_bytes(rest, out->data + 8, out->size - 8);
	out->size = 8;
	spe_flush(session.spe);
	blob_bytes(out, rest->data, rest->size);
	finish(&session);
	assert_verified(session.vet);
	assert_silent(session.vet, "malformed-file");
	expect(session.vet, session.vet->result->spe_records == RECORDS);
}

TEST(half_a_record_is_damage_unless_a_loss_explains_it)
{
	for (int flagged = false; flagged <= true; flagged++) {
		SESSION(session, .cpus = 1);

		add_records(&session, RECORDS);
		session.spe->out[0]->size -= 16;
		session.spe->aux_flags =
			flagged ? PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL : 0;
		finish(&session);
		assert_finding(session.vet, flagged ? "aux-data-loss" : "malformed-file", PV_NOTE,
			       1);
		assert_silent(session.vet, flagged ? "malformed-file" : "aux-data-loss");
	}
}

TEST(a_hole_of_zeros_counts_by_its_bytes)
{
	SESSION(session, .cpus = 1);
	struct blob *out = session.spe->out[0];

	add_records(&session, 10 * RECORDS);
	/* The first record keeps its address packet. */
	memset(out->data + 9, 0, out->size / 2);
	assert_finding(finish(&session), "malformed-file", PV_WARNING, 1);
}

TEST(a_snapshot_starts_anywhere)
{
	for (size_t cut = 1; cut < 48; cut++) {
		SESSION(session, .cpus = 1);

		add_records(&session, RECORDS);
		blob_drop_front(session.spe->out[0], cut);
		session.spe->aux_flags = PERF_AUX_FLAG_OVERWRITE;
		finish(&session);
		assert_verified(session.vet);
		assert_silent(session.vet, "malformed-file");
		expect(session.vet, session.vet->result->spe_records >= RECORDS - 2);
	}
}

TEST(padding_alone_is_an_empty_recording_unless_that_was_the_intent)
{
	SESSION(idle, .cpus = 1);
	SESSION(discarding, .config = SPE_DISCARD);

	blob_fill(idle.spe->out[0], 0, 100000);
	assert_only(finish(&idle), "no-samples", PV_WARNING, 1);
	finish(&discarding);
	assert_sound(discarding.vet);
}

TEST(flipped_bits_are_never_a_wrong_image)
{
	for (uint64_t seed = 0; seed < 16; seed++) {
		SESSION(session, .previous_targets = seed & 1);
		struct blob *out = session.spe->out[0];
		struct dice dice = { seed };

		add_records(&session, 2000);
		for (unsigned i = 0; i < 100U << seed % 4; i++)
			out->data[dice_below(&dice, (uint32_t)out->size)] ^=
				(uint8_t)(1U << dice_below(&dice, 8));
		finish(&session);
		assert_silent(session.vet, "wrong-image");
		assert_silent(session.vet, "timestamp-overflow");
		expect(session.vet, vet_finding(session.vet, "malformed-file", "spe"));
	}
}
