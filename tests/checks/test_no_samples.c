#include "support/vet.h"

#define CHECK "no-samples"

TEST(a_recording_of_nothing_is_a_warning)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	vet_run(vet);
	assert_string_equal(assert_only(vet, CHECK, PV_WARNING, 1)->cause, "empty");
}

TEST(one_piece_of_a_longer_recording_may_be_empty)
{
	AUTO(vet) vet = vet_new(.command_line = "perf record --switch-output=1m -a");

	rec_comm(vet->rec, "idle");
	vet_run(vet);
	assert_only(vet, CHECK, PV_NOTE, 1);
}

TEST(raw_trace_has_no_samples_by_nature)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 100);
	vet->job.targets = (const char *const[]){ "app", NULL };
	vet_run(vet);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

static struct vet *run_for(const char *target, enum pv_consumer consumer)
{
	static const char *targets[2];
	struct vet *vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/lib/libhot.so", .start = 0x2000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/bin/wrapper", .start = 0x3000, .size = 0x1000);
	for (int i = 0; i < 10; i++)
		rec_sample(vet->rec, .ip = i ? 0x2000 : 0x1000);
	targets[0] = target;
	vet->job.targets = targets;
	vet->job.consumer = consumer;
	vet_run(vet);
	return vet;
}

TEST(an_idle_target_is_told_where_the_samples_are)
{
	AUTO(vet) vet = run_for("wrapper", PV_FOR_NONE);

	assert_non_null(strstr(assert_only(vet, CHECK, PV_WARNING, 10)->message, "/lib/libhot.so"));
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
}

TEST(a_low_share_matters_to_bolt_alone)
{
	AUTO(vet) plain = run_for("app", PV_FOR_AUTOFDO);
	AUTO(vet) bolt = run_for("app", PV_FOR_BOLT);

	assert_silent(plain, CHECK);
	assert_finding(bolt, CHECK, PV_NOTE, 9);
}

TEST(trace_that_gives_no_address_cannot_show_the_target)
{
	static const char *const targets[] = { "app", NULL };
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_packets(vet->etm, "f7 f7 f7 f7");
	vet->job.targets = targets;
	vet_run(vet);
	assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
}

TEST(counts_are_unfit_for_every_consumer)
{
	const unsigned feature_stat = 19;
	AUTO(vet) vet = vet_new();

	rec_feature(vet->rec, feature_stat);
	rec_exec(vet->rec, "app");
	vet_run(vet);
	assert_silent(vet, CHECK);
	for (unsigned consumer = PV_FOR_AUTOFDO; consumer <= PV_FOR_FLAMEGRAPH; consumer <<= 1) {
		vet->job.consumer = consumer;
		vet_run(vet);
		assert_string_equal(assert_only(vet, CHECK, PV_WARNING, 1)->cause, "counts-only");
	}
}

TEST(a_later_piece_has_the_workloads_mappings_but_not_its_exec)
{
	for (int first = 0; first < 2; first++) {
		AUTO(vet) vet = vet_new(.command_line = "/usr/bin/perf");

		rec_event(vet->rec, .type = PERF_TYPE_SOFTWARE, .enable_on_exec = true);
		if (first)
			rec_exec(vet->rec, "app");
		rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
		vet_run(vet);
		assert_only(vet, CHECK, first ? PV_WARNING : PV_NOTE, 1);
		assert_remedy_lacks(vet, CHECK, "empty", "cpu-clock");
	}
}

TEST(the_remedy_for_an_idle_target_follows_its_cause)
{
	AUTO(vet) loaded = run_for("wrapper", PV_FOR_NONE);
	AUTO(vet) absent = run_for("typo", PV_FOR_NONE);
	AUTO(vet) excluded = vet_new();

	assert_remedy(loaded, CHECK, "target", "loaded, but idle");
	assert_remedy(absent, CHECK, "target", "Check its name");
	rec_event(excluded->rec, .exclude_user = true);
	rec_mmap(excluded->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_sample(excluded->rec, .ip = VET_KERNEL_BASE);
	excluded->job.targets = (const char *const[]){ "app", NULL };
	vet_run(excluded);
	assert_remedy(excluded, CHECK, "target", "leaves user code out");
}
