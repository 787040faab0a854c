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

/* Runs the remedy's command, from `from` up to the full stop, after `prologue`. */
static char *run_remedy(const struct vet *vet, const char *prologue, const char *from,
			const char *argument)
{
	const char *command = strstr(assert_finding(vet, CHECK, PV_NOTE, 1)->remedy, from);
	g_autofree char *script =
		g_strdup_printf("%s %.*s", prologue, (int)strlen(command) - 1, command);
	const char *argv[] = { "bash", "-c", script, "-", argument, NULL };
	char *printed = NULL;

	assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
				 &printed, NULL, NULL, NULL));
	return printed;
}

static struct vet *run_pair(const char *kept, const char *dropped, uint64_t dropped_config)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = dropped, .config = dropped_config);
	rec_event(vet->rec, .name = kept, .config = UINT64_C(4) << 32);
	rec_sample(vet->rec, .ip = 0x1000);
	vet->rec->event = 0;
	rec_sample(vet->rec, .ip = 0x1000);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	return vet;
}

TEST(any_name_reaches_the_suggested_command_unchanged)
{
	static const char *const names[] = { "a'; echo b '", "$(echo a) `echo b` \"c\"",
					     "a|b\\1&[.*^$", "tab\t'\xff" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *next = names[(i + 1) % G_N_ELEMENTS(names)];
		AUTO(vet) different = run_pair(next, names[i], PERF_COUNT_HW_INSTRUCTIONS);
		AUTO(vet) hybrid = run_pair(next, names[i], UINT64_C(10) << 32);
		g_autofree char *option = run_remedy(different, "printf %s", "--event-filter", "");
		g_autofree char *renamed =
			run_remedy(hybrid, "printf %s \"$1\" | LC_ALL=C", "sed ", names[i]);

		assert_string_equal(option + strlen("--event-filter="), names[i]);
		assert_string_equal(renamed, next);
	}
}
