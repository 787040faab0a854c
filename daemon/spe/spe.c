/* Turns Arm SPE records into samples: what ran, when, and in which thread. */
#include "spe/metadata.h"
#include "spe/records.h"
#include "trace/format.h"
#include "trace/switches.h"

/* Of an Operation packet's header, and of a branch's subclass. */
#define CLASS_OTHER 0
#define CLASS_MEMORY 1
#define CLASS_BRANCH 2
#define CLASS_RESERVED 3
#define BRANCH_CONDITIONAL 1
#define BRANCH_INDIRECT 2
#define BRANCH_TYPE_CALL 1

/* A record that is dated this far from the end of its run has a wrong timestamp. */
#define MAX_RUN_NSEC (UINT64_C(24) * 3600 * 1000000000)
/* The kernel writes a switch record a little before or after the switch itself. */
#define SWITCH_SKEW_NSEC 2000
#define PROGRESS_RECORDS 4096

struct spe_session {
	struct processes *processes;
	GHashTable *pmu_type_by_cpu;
	struct switches switches;
	struct pv_spe_totals totals;
	uint32_t first_pid; /* that a side-band record named; 0 until one has */
	bool has_other_pid;
};

struct sample_maker {
	struct spe_session *session;
	const struct trace_clock *clock;
	const struct fragment *fragment;
	struct running_task task; /* of the fragment's CPU, as last looked up */
	uint32_t known_context; /* the latest that always stood for one described process */
	uint32_t known_context_pid;
	struct sample *sample;
	struct pv_operation operation;
};

static void *spe_open(struct processes *processes, uint64_t info_offset, struct cursor info,
		      uint32_t *ret_event_type)
{
	struct spe_session *session = g_new0(struct spe_session, 1);

	session->processes = processes;
	session->pmu_type_by_cpu = g_hash_table_new(NULL, NULL);
	switches_init(&session->switches, processes->perfdata);
	*ret_event_type =
		spe_metadata_read(processes->perfdata, info_offset, info, session->pmu_type_by_cpu);
	return session;
}

static void spe_close(void *state)
{
	struct spe_session *session = state;

	g_hash_table_unref(session->pmu_type_by_cpu);
	switches_done(&session->switches);
	g_free(session);
}

static void note_process(struct spe_session *session, uint32_t pid)
{
	if (pid == 0 || pid == PV_UNKNOWN_ID)
		return;

	session->first_pid = session->first_pid ?: pid;
	session->has_other_pid |= pid != session->first_pid;
}

/* Processes are counted as AutoFDO counts them, since it needs no contexts if there is just one. */
static bool has_one_process(struct spe_session *session)
{
	const GPtrArray *list = session->processes->table.list;

	for (size_t i = 0; session->first_pid && i < list->len; i++)
		note_process(session, ((const struct process *)list->pdata[i])->pid);
	return session->first_pid && !session->has_other_pid;
}

static int spe_absorb(void *state, const struct record *record)
{
	struct spe_session *session = state;

	if (record->type >= RECORD_FIRST_TOOL_TYPE)
		return 0;

	const struct trailer trailer = record_trailer(session->processes->perfdata, record);

	if (trailer.time)
		note_process(session, trailer.pid);
	return switches_absorb(&session->switches, record);
}

/* It has no branches, since the processor cannot predict what the next record is of. */
static void describe_operation(struct pv_operation *operation, const struct spe_record *record)
{
	static const enum pv_operation_class classes[4] = {
		[CLASS_OTHER] = PV_OPERATION_OTHER,
		[CLASS_MEMORY] = PV_OPERATION_MEMORY,
		[CLASS_BRANCH] = PV_OPERATION_BRANCH,
	};
	const uint64_t events = spe_value(record, SPE_EVENTS);
	const uint64_t packet = spe_value(record, SPE_OPERATION);
	const bool retired = events & PV_SPE_RETIRED;
	const bool known = retired & spe_has(record, SPE_OPERATION);
	const bool branch = known & (packet >> 8 == CLASS_BRANCH);
	const uint64_t subclass = packet * branch;
	const unsigned type = subclass >> 3 & 3;

	operation->kind = classes[known ? packet >> 8 : CLASS_RESERVED];
	operation->retired = retired;
	operation->raised_exception = events & PV_SPE_EXCEPTION;
	operation->thread_uncertain = false;
	operation->previous_target = spe_address(spe_value(record, SPE_PREVIOUS_TARGET));
	operation->conditional = subclass & BRANCH_CONDITIONAL;
	operation->indirect = subclass & BRANCH_INDIRECT;
	operation->says_if_call = type != 0;
	operation->call = type == BRANCH_TYPE_CALL;
	/* Cores differ in the target that they give a branch that was not taken. */
	operation->has_target = branch & spe_has(record, SPE_TARGET) & !(events & PV_SPE_NOT_TAKEN);
	operation->target = operation->has_target * spe_address(spe_value(record, SPE_TARGET));
}

static void find_time(struct sample_maker *maker, const struct spe_record *record)
{
	const uint64_t ticks = spe_value(record, SPE_TIMESTAMP);
	const uint64_t run_end = maker->fragment->time_span.to_time;
	struct pv_sample *view = &maker->sample->view;
	/* The conversion gives perf's own clock, and not one that -k has chosen. */
	const bool converts = trace_clock_is_known(maker->clock) && !view->event->use_clockid;

	view->time = ticks && converts ? trace_clock_time(maker->clock, ticks) : 0;
	maker->operation.has_time = spe_has(record, SPE_TIMESTAMP) && (!ticks || converts);
	maker->operation.time_wrapped =
		view->time >> 63 || (view->time && run_end != TIME_FINAL &&
				     view->time - run_end + MAX_RUN_NSEC > 2 * MAX_RUN_NSEC);
}

static bool follow_switches(struct sample_maker *maker, uint64_t time)
{
	struct running_task *task = &maker->task;
	struct pv_sample *view = &maker->sample->view;

	if (time == TIME_FINAL || !maker->session->switches.recorded)
		return false;
	if (time < task->from_time || time >= task->until_time)
		*task = switches_task_at(&maker->session->switches, view->cpu, time);
	/* The idle task runs no user code, so the switch to the real task is missing. */
	if (task->pid == PV_UNKNOWN_ID || (task->pid == 0 && view->mode == PV_MODE_USER))
		return false;

	view->pid = task->pid;
	view->tid = task->tid;
	maker->operation.thread_uncertain =
		MIN(time - task->from_time, task->until_time - time) < SWITCH_SKEW_NSEC;
	return true;
}

/* Returns whether the recording describes the thread's process. */
static bool take_thread(struct sample_maker *maker, uint32_t tid, uint64_t time)
{
	const struct processes *processes = maker->session->processes;
	const struct viewpoint viewpoint = processes_thread_viewpoint(processes, tid, time);

	maker->sample->view.pid = viewpoint.pid;
	maker->sample->view.tid = tid;
	return viewpoint.user != processes->nobody;
}

static bool follow_context(struct sample_maker *maker, uint32_t context, uint64_t time)
{
	const struct threads *threads = &maker->session->processes->threads;
	struct pv_sample *view = &maker->sample->view;

	if (context == maker->known_context) {
		view->pid = maker->known_context_pid;
		view->tid = context;
		return true;
	}
	if (!take_thread(maker, context, time))
		return false;

	if (!threads_number_reused(threads, context, (struct time_span){ 0, TIME_FINAL })) {
		maker->known_context = context;
		maker->known_context_pid = view->pid;
	}
	return true;
}

/*
 * A context is the thread's number on the host. If perf ran in a container, it means nothing to the
 * other records, and the thread has to be found as if there were no context.
 */
static void find_thread(struct sample_maker *maker, const struct spe_record *record)
{
	const struct fragment *fragment = maker->fragment;
	struct pv_sample *view = &maker->sample->view;
	const bool dated =
		maker->session->processes->timed && view->time && !maker->operation.time_wrapped;
	const uint64_t time = dated ? view->time : TIME_FINAL;
	const uint32_t context = (uint32_t)(spe_value(record, SPE_CONTEXT_EL2)
						    ?: spe_value(record, SPE_CONTEXT_EL1));

	if (context && follow_context(maker, context, time))
		return;
	if (fragment->tid != PV_UNKNOWN_ID) {
		take_thread(maker, fragment->tid, time);
	} else if (follow_switches(maker, time)) {
		return;
	} else if (fragment->sole_pid != PV_UNKNOWN_ID) {
		view->pid = fragment->sole_pid;
		view->tid = PV_UNKNOWN_ID;
	} else if (!context) {
		view->pid = view->tid = PV_UNKNOWN_ID;
	}
}

static void count_record(struct pv_spe_totals *totals, const struct spe_record *record,
			 const struct pv_sample *view)
{
	totals->records++;
	totals->retired_branches += view->operation->kind == PV_OPERATION_BRANCH;
	totals->without_context +=
		!spe_has(record, SPE_CONTEXT_EL1) && !spe_has(record, SPE_CONTEXT_EL2);
	totals->without_thread += view->pid == PV_UNKNOWN_ID && view->mode == PV_MODE_USER;
}

static void make_sample(struct sample_maker *maker, const struct spe_record *record)
{
	const uint64_t pc = record->values[SPE_PC];
	struct pv_sample *view = &maker->sample->view;

	describe_operation(&maker->operation, record);
	view->mode = spe_exception_level(pc) ? PV_MODE_KERNEL : PV_MODE_USER;
	view->ip = maker->operation.retired ? spe_address(pc) : 0;
	find_time(maker, record);
	find_thread(maker, record);
	count_record(&maker->session->totals, record, view);
}

/* Returns false if no event can have written the fragment. */
static bool enter_fragment(struct sample_maker *maker, const struct fragment *fragment)
{
	struct spe_session *session = maker->session;
	struct perfdata *perfdata = session->processes->perfdata;
	struct event *event = maker->sample->event;

	if (!maker->fragment || maker->fragment->cpu != fragment->cpu)
		event = spe_event_of_cpu(session->pmu_type_by_cpu, &perfdata->events,
					 fragment->cpu);
	if (!event) {
		problems_damage(&perfdata->problems, PV_DAMAGE_RECORD, fragment->part,
				fragment->record_offset, "there are SPE records, but no SPE event");
		return false;
	}

	session->totals.per_thread = fragment->cpu == PV_UNKNOWN_ID;
	maker->fragment = fragment;
	maker->task = (struct running_task){ 0 };
	maker->sample->event = event;
	maker->sample->view = (struct pv_sample){ .event = &event->view,
						  .offset = fragment->record_offset,
						  .part = fragment->part,
						  .cpu = fragment->cpu,
						  .period = event->view.sample_period,
						  .operation = &maker->operation };
	return true;
}

static int spe_read_samples(void *state, const struct aux_buffers *aux,
			    const struct sample_observer *observer, uint64_t *ret_damaged_bytes)
{
	struct spe_session *session = state;
	struct sample_maker maker = { .session = session,
				      .clock = &aux->clock,
				      .sample = observer->sample };
	const struct spe_record *record;
	struct spe_reader reader;
	int r;

	switches_sort(&session->switches);
	spe_reader_init(&reader, aux);
	while ((r = spe_reader_next(&reader, &record)) > 0) {
		if ((!maker.fragment || reader.fragment != maker.fragment) &&
		    !enter_fragment(&maker, reader.fragment))
			break;
		make_sample(&maker, record);
		observer->examine(observer->context);
		if (session->totals.records % PROGRESS_RECORDS == 0)
			observer->progress(observer->context,
					   (double)reader.read_bytes / (double)aux->trace_bytes);
	}
	session->totals.one_process = has_one_process(session);
	session->totals.damaged = reader.damaged_records;
	session->totals.records += reader.damaged_records;
	*ret_damaged_bytes = reader.damaged_bytes;
	*observer->spe_totals = session->totals;
	spe_reader_done(&reader);
	return MIN(r, 0);
}

const struct trace_decoder spe_decoder = {
	.open = spe_open,
	.close = spe_close,
	.absorb = spe_absorb,
	.read_samples = spe_read_samples,
};
