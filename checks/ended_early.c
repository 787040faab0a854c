#include "common/check.h"

/* A daemon's parent exits as soon as the child is ready. */
#define LAST_MOMENT_NS 1000000000
#define FEW_SAMPLES 50
/* Exiting alone takes no more. */
#define EXIT_SAMPLES 4

/* The keyed state has a flag for each survivor, by its pid. */
struct state {
	bool lost;
	uint64_t end; /* of the process that perf started, or 0 */
	uint64_t detached; /* when the first survivor began, or 0 */
	uint64_t later_samples; /* since then, of all other processes */
};

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	((struct state *)state)->lost |= record->kind == PV_RECORD_LOST && record->lost;
}

static uint64_t exit_time(struct task_list list, uint32_t pid)
{
	uint64_t time = 0;

	for (const struct task *task = list.tasks; task < list.tasks + list.count; task++)
		if (task->pid == pid && task->end_time > time)
			time = task->end_time;
	return time;
}

static bool is_survivor(const struct task *task, uint64_t end)
{
	return task->tid == task->pid && !task->end_time &&
	       task->start_time + LAST_MOMENT_NS >= end;
}

static void start(struct pv_run *run, void *state)
{
	const struct task_list list = recorded_tasks(run);
	struct state *seen = state;

	seen->end = exit_time(list, started_pid(run));
	for (size_t i = 0; seen->end && i < list.count; i++) {
		if (!is_survivor(&list.tasks[i], seen->end))
			continue;
		*keyed_flag(run, list.tasks[i].pid) = true;
		seen->detached = seen->detached ?: list.tasks[i].start_time;
	}
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (seen->detached && sample->time > seen->detached && !*keyed_flag(run, sample->pid))
		seen->later_samples++;
}

/* A helper that a program leaves behind, such as an agent, is not what was being profiled. */
static bool was_the_subject(struct pv_run *run, const struct task *survivor, uint32_t started)
{
	const struct process_facts facts = process_facts(run, survivor->pid);
	const uint64_t total = pv_recording(run)->totals.samples;
	uint64_t samples = facts.samples;

	if (facts.forked && facts.program == process_facts(run, started).program)
		samples += process_facts(run, started).samples;
	else if (facts.forked)
		samples += process_facts(run, survivor->parent_pid).samples;
	return facts.program && (total < FEW_SAMPLES || 2 * samples >= total);
}

static void finish(struct pv_run *run, void *state)
{
	const struct state *seen = state;
	const struct task_list list = recorded_tasks(run);
	const uint32_t started = started_pid(run);
	const struct pv_image *program = NULL;
	struct pv_tally survivors = { 0 };

	/* Where records are missing, so may an exit be. */
	if (!seen->end || seen->lost || !pv_recording(run)->read_to_end)
		return;

	pv_examined(run);
	/* Most of the work came after the fork, so the command did not hand it over. */
	if (seen->later_samples > EXIT_SAMPLES &&
	    2 * seen->later_samples > pv_recording(run)->totals.samples)
		return;

	for (const struct task *task = list.tasks; task < list.tasks + list.count; task++) {
		if (!is_survivor(task, seen->end) || !was_the_subject(run, task, started))
			continue;
		program = program ?: process_facts(run, task->pid).program;
		pv_tally_add(&survivors, 1,
			     &(struct pv_location){ .known = PV_AT_PID, .pid = task->pid });
	}
	if (program)
		report(FINDING(run, "daemonised", .tally = &survivors, .total = survivors.count,
			       .image = program, .remedy.change.again = true),
		       "perf stopped when its command exited, but [process|processes] of %s had "
		       "just gone into the background",
		       program->path);
}

const struct pv_check pv_check_ended_early = {
	.size = sizeof(struct pv_check),
	.id = "ended-early",
	.message_id = "0d13a0f8ce2a47e78c9fac83fce258b4",
	.severity = PV_WARNING,
	.summary = "perf stopped when the program daemonised",
	.explanation =
		"perf record ends when the process that it started exits. A daemon forks and lets "
		"that process exit, so the profile shows only how it starts up.\n\n"
		"A process counts if it began in the last second and never exited, and if it or "
		"the process that it is a fork of has half of the samples. Helpers that a program "
		"leaves behind do not count, nor does anything if the command did most of its "
		"work after the fork.",
	.remedy = "Keep the program in the foreground, or start it first and then attach with perf "
		  "record -p PID.",
	.state_size = sizeof(struct state),
	.start = start,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
