/* What the summary says of a recording's events, processes and proof. */
#include "support/vet.h"

static void add_samples(struct rec *rec, uint32_t pid, int count)
{
	rec->pid = pid;
	for (int i = 0; i < count; i++)
		rec_sample(rec, .ip = 0x1000);
}

static void assert_process(const struct result *result, size_t index, uint32_t pid,
			   const char *name, double percent)
{
	const struct process_share *process = result->processes->pdata[index];

	assert_int_equal(process->pid, pid);
	assert_string_equal(process->name, name);
	assert_true(process->percent == percent);
}

TEST(a_process_has_its_latest_name_or_its_parents)
{
	AUTO(vet) vet = vet_new();

	rec_exec(vet->rec, "sh");
	rec_fork(vet->rec, 10, 10);
	rec_fork(vet->rec, 20, 20);
	add_samples(vet->rec, 10, 25);
	add_samples(vet->rec, 20, 75);
	rec_exec(vet->rec, "server");
	vet->rec->tid = 21;
	rec_comm(vet->rec, "a thread");
	vet_run(vet);
	assert_int_equal(vet->result->processes->len, 2);
	assert_process(vet->result, 0, 20, "server", 75);
	assert_process(vet->result, 1, 10, "sh", 25);
	assert_int_equal(vet->result->duration_nsec, 99 * REC_TICK);
}

TEST(events_come_busiest_first_without_the_dummy)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .name = "dummy", .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_DUMMY);
	rec_event(vet->rec, .name = "idle", .with = PERF_SAMPLE_CALLCHAIN);
	rec_event(vet->rec, .name = "busy", .period = 5003, .with = PERF_SAMPLE_STACK_USER,
		  .user_stack_size = 8192);
	add_samples(vet->rec, REC_PID, 3);
	vet_run(vet);
	assert_int_equal(vet->result->events->len, 2);

	const struct event_summary *busy = vet->result->events->pdata[0];
	const struct event_summary *idle = vet->result->events->pdata[1];

	assert_string_equal(busy->name, "busy");
	assert_string_equal(busy->call_graph, "dwarf,8192");
	assert_true(busy->samples == 3 && busy->period == 5003 && busy->frequency == 0);
	assert_string_equal(idle->call_graph, "fp");
}

TEST(an_equal_build_id_is_told_apart_from_compared_code)
{
	for (int branches = false; branches <= true; branches++) {
		AUTO(vet) vet = vet_new();

		vet_assemble(vet, "main: nop; bl leaf; b main; leaf: ret");
		rec_event(vet->rec, .with = branches ? PERF_SAMPLE_BRANCH_STACK : 0);
		rec_map(vet->rec, &vet->file);
		rec_samples_of(vet->rec, &vet->run, 50);
		vet_supply(vet);
		vet_run(vet);
		expect(vet, vet->result->compared_percent == (branches ? 100 : 0));
		expect(vet, vet->result->build_id_only_percent == (branches ? 0 : 100));
	}
}
