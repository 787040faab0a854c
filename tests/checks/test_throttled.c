#include <string.h>

#include "support/vet.h"

#define CHECK "throttled"
#define MS UINT64_C(1000000)

/* A run of one second. */
static struct vet *run_pauses(int count, uint64_t pause_ns, bool paired)
{
	struct vet *vet = vet_new();
	const uint64_t start = vet->rec->time;

	rec_sample(vet->rec, .ip = 0x1000);
	for (int i = 0; i < count; i++) {
		rec_throttle(vet->rec, 7);
		vet->rec->time += pause_ns;
		rec_unthrottle(vet->rec, paired ? 7 : 8);
	}
	vet->rec->time = start + 1000 * MS;
	rec_sample(vet->rec, .ip = 0x1000);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	return vet;
}

TEST(pauses_are_judged_by_their_share_of_the_run)
{
	AUTO(vet) brief = run_pauses(12, 4 * MS, true);
	AUTO(vet) lasting = run_pauses(13, 4 * MS, true);

	assert_only(brief, CHECK, PV_NOTE, 12);
	assert_only(lasting, CHECK, PV_WARNING, 13);
}

TEST(a_few_pauses_are_fine_and_unpaired_ones_take_no_time)
{
	AUTO(vet) few = run_pauses(4, 200 * MS, true);
	AUTO(vet) unpaired = run_pauses(50, 10 * MS, false);

	assert_silent(few, CHECK);
	assert_only(unpaired, CHECK, PV_NOTE, 50);
}

/* Every millisecond has one sample and a pause of 0.9 ms, on one of 24 CPUs in turn. */
static struct vet *run_migrating(const struct rec_event *event, uint32_t tasks)
{
	struct vet *vet = vet_new();

	rec_add_event(vet->rec, event);
	for (uint32_t i = 0; i < 240; i++) {
		vet->rec->tid = REC_PID + i * tasks / 240;
		vet->rec->time = REC_START_TIME + i * MS;
		rec_sample(vet->rec, .ip = 0x1000);
		rec_throttle(vet->rec, 1 + i / 10);
		vet->rec->time += 9 * MS / 10 - REC_TICK;
		rec_unthrottle(vet->rec, 1 + i / 10);
	}
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	return vet;
}

TEST(the_pauses_of_a_migrating_task_add_up)
{
	AUTO(vet) vet = run_migrating(&(struct rec_event){ .period = 1000 }, 1);

	expect(vet, strstr(assert_only(vet, CHECK, PV_WARNING, 240)->message, " 90."));
	assert_remedy(vet, CHECK, "rate", "(-c 20");
}

TEST(so_do_those_of_many_short_tasks_where_samples_stand_for_time)
{
	AUTO(vet) vet = run_migrating(&(struct rec_event){ .period = 10000, .freq = true }, 60);

	expect(vet, strstr(assert_only(vet, CHECK, PV_WARNING, 240)->message, " 90%"));
	assert_remedy(vet, CHECK, "rate", "(-F 50");
}

TEST(brief_pauses_on_many_cpus_at_once_do_not)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .period = 1000);
	rec_sample(vet->rec, .ip = 0x1000);
	for (uint32_t cpu = 1; cpu <= 64; cpu++) {
		vet->rec->tid = cpu;
		rec_throttle(vet->rec, cpu);
		vet->rec->time += MS;
		rec_unthrottle(vet->rec, cpu);
	}
	rec_sample(vet->rec, .ip = 0x1000);
	vet_run(vet);
	assert_finding(vet, CHECK, PV_NOTE, 64);
}
