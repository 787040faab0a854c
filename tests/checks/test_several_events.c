#include "support/vet.h"

#define CHECK "several-events"
#define ATOM "cpu_atom/cycles/"
#define CORE "cpu_core/cycles/"

/* The samples of the atom come last in the file, but first in time. */
static struct vet *run_hybrid(int on_atom, int on_core)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = ATOM, .config = UINT64_C(10) << 32);
	rec_event(vet->rec, .name = CORE, .config = UINT64_C(4) << 32);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);

	const uint64_t start = vet->rec->time;

	vet->rec->time += 1000 * REC_TICK;
	for (int i = 0; i < on_core; i++)
		rec_sample(vet->rec, .ip = 0x1000);
	vet->rec->time = start;
	vet->rec->event = 0;
	for (int i = 0; i < on_atom; i++)
		rec_sample(vet->rec, .ip = 0x1000);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	return vet;
}

TEST(losing_most_to_the_earliest_event_is_a_warning)
{
	AUTO(vet) vet = run_hybrid(2, 98);
	const struct finding *finding = assert_finding(vet, CHECK, PV_WARNING, 98);

	assert_non_null(strstr(finding->message, "keeps only " ATOM));
	assert_non_null(strstr(finding->remedy, "sed 's|" CORE "|" ATOM "|'"));
}

TEST(losing_half_is_a_note)
{
	AUTO(vet) vet = run_hybrid(49, 51);

	assert_finding(vet, CHECK, PV_NOTE, 51);
}

TEST(an_event_without_samples_loses_nothing)
{
	AUTO(vet) vet = run_hybrid(0, 100);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(different_events_get_a_graph_each)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "cycles");
	rec_event(vet->rec, .name = "instructions", .config = PERF_COUNT_HW_INSTRUCTIONS);
	rec_sample(vet->rec, .ip = 0x1000);
	vet->rec->event = 0;
	rec_sample(vet->rec, .ip = 0x1000);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_non_null(
		strstr(assert_finding(vet, CHECK, PV_NOTE, 1)->remedy, "--event-filter='cycles'"));
}
