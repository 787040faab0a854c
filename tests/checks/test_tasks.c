/* The checks and remedies that go by when tasks began and ended. */
#include "support/vet.h"

#define MS UINT64_C(1000000)
#define CODE 0x10000
#define CHILD (REC_PID + 1)
#define SHORT "short-tasks-unsampled"
#define EARLY "ended-early"

static void map(struct rec *rec, const char *path)
{
	rec_mmap(rec, .path = path, .start = CODE, .size = 0x1000);
}

static struct vet *recording(bool perf_starts_it)
{
	struct vet *vet = vet_new();

	rec_event(vet->rec, .type = PERF_TYPE_SOFTWARE, .freq = true, .period = 1000,
		  .enable_on_exec = perf_starts_it);
	return vet;
}

static void work(struct rec *rec, unsigned milliseconds)
{
	while (milliseconds-- > 0) {
		rec->time += MS - REC_TICK;
		rec_sample(rec, .ip = CODE);
	}
}

static struct vet *started(unsigned milliseconds)
{
	struct vet *vet = recording(true);

	rec_exec(vet->rec, "app");
	map(vet->rec, VET_APP);
	work(vet->rec, milliseconds);
	return vet;
}

/* After 300 samples, threads come and go one after another. */
static struct vet *with_threads(unsigned count, uint64_t lifetime_ns, unsigned samples_meanwhile)
{
	struct vet *vet = started(300);
	struct rec *rec = vet->rec;

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t end = rec->time + lifetime_ns;

		rec_fork(rec, REC_PID, CHILD + i);
		for (unsigned j = 0; j < samples_meanwhile; j++)
			rec_sample(rec, .ip = CODE);
		rec->time = end;
		rec->tid = CHILD + i;
		rec_exit(rec);
		rec->tid = 0;
	}
	vet_run(vet);
	return vet;
}

TEST(threads_that_end_before_their_first_sample_are_missed)
{
	AUTO(vet) vet = with_threads(1000, MS / 2, 0);

	assert_in_range(assert_only(vet, SHORT, PV_WARNING, ANY_COUNT)->count, 495, 500);
	assert_remedy(vet, SHORT, NULL, "-F 9999");
}

TEST(short_threads_that_are_few_or_sleep_or_leave_no_gap_are_not_missed)
{
	AUTO(vet) few = with_threads(120, MS / 2, 0);
	AUTO(vet) asleep = with_threads(1000, 3 * MS / 2, 0);
	AUTO(vet) covered = with_threads(1000, MS, 1);

	assert_outcome(few, SHORT, OUTCOME_PASSED);
	assert_silent(few, SHORT);
	assert_silent(asleep, SHORT);
	assert_silent(covered, SHORT);
}

static struct vet *with_child(const char *program, unsigned parent_goes_on_ms, bool child_exits)
{
	struct vet *vet = started(200);
	struct rec *rec = vet->rec;

	rec_fork(rec, CHILD, CHILD);
	rec->pid = CHILD;
	if (program) {
		rec_exec(rec, "helper");
		map(rec, program);
	}
	if (child_exits)
		rec_exit(rec);
	rec->pid = REC_PID;
	work(rec, parent_goes_on_ms);
	rec_exit(rec);
	vet_run(vet);
	return vet;
}

TEST(a_program_that_daemonises_ends_the_recording_early)
{
	AUTO(vet) daemon = with_child(NULL, 2, false);
	AUTO(vet) waits = with_child(NULL, 2, true);
	AUTO(vet) watchdog = with_child(NULL, 1500, false);
	AUTO(vet) spare_worker = with_child(NULL, 500, false);
	AUTO(vet) agent = with_child("/usr/bin/agent", 2, false);

	assert_string_equal(assert_only(daemon, EARLY, PV_WARNING, 1)->image, VET_APP);
	assert_outcome(waits, EARLY, OUTCOME_PASSED);
	assert_silent(waits, EARLY);
	assert_silent(watchdog, EARLY);
	assert_silent(spare_worker, EARLY);
	assert_silent(agent, EARLY);
}

TEST(an_empty_recording_is_explained_by_how_perf_met_the_program)
{
	AUTO(vet) failed = recording(true);
	AUTO(vet) attached = recording(false);
	AUTO(vet) quick = started(0);

	rec_comm(failed->rec, "perf-exec");
	map(attached->rec, VET_APP);
	vet_run(failed);
	vet_run(attached);
	vet_run(quick);
	assert_remedy(failed, "no-samples", NULL, "never started");
	assert_remedy(attached, "no-samples", NULL, "no child that was forked before");
	assert_remedy(quick, "no-samples", NULL, "record for longer");
}

TEST(an_attached_process_with_no_mappings_has_lost_its_main_thread)
{
	AUTO(vet) vet = recording(false);

	rec_comm(vet->rec, "app");
	vet->rec->tid = CHILD;
	work(vet->rec, 100);
	vet_run(vet);
	assert_remedy(vet, "unmapped-samples", NULL, "main thread");
}
