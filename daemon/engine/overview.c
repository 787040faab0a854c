#include "engine/overview.h"

#include <linux/perf_event.h>

#include "perfdata/quota.h"

/* A damaged recording can make a process its own ancestor. */
#define MAX_ANCESTORS 64

void overview_init(struct overview *overview)
{
	*overview =
		(struct overview){ .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void overview_done(struct overview *overview)
{
	g_hash_table_unref(overview->processes);
}

/* NULL once there are more processes than a recording may describe. */
static struct overview_process *process_of(struct overview *overview, uint32_t pid)
{
	struct overview_process *process =
		g_hash_table_lookup(overview->processes, GUINT_TO_POINTER(pid));

	if (process || g_hash_table_size(overview->processes) == LIMIT_PROCESS_RECORDS)
		return process;

	process = g_new(struct overview_process, 1);
	*process = (struct overview_process){ .pid = pid, .parent_pid = PV_UNKNOWN_ID };
	g_hash_table_insert(overview->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

void overview_absorb(struct overview *overview, const struct perfdata *perfdata,
		     const struct record *record)
{
	if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
		return;

	const struct trailer trailer = record_trailer(perfdata, record);
	struct cursor body = record->body;

	body.left -= trailer.size;

	const uint32_t pid = cursor_u32(&body);
	const uint32_t parent_pid = record->type == PERF_RECORD_FORK ? cursor_u32(&body) : 0;
	const bool main_thread = cursor_u32(&body) == pid && !body.overrun;
	/* Every process outside perf's PID namespace is 0, so no name fits that one. */
	struct overview_process *process = main_thread && pid ? process_of(overview, pid) : NULL;

	if (!process)
		return;
	if (record->type == PERF_RECORD_FORK) {
		process->parent_pid = parent_pid;
	} else if (trailer.time >= process->named_time) {
		const size_t length = MIN(cursor_text_length(&body), sizeof(process->name) - 1);

		process->named_time = trailer.time;
		memcpy(process->name, body.at, length);
		process->name[length] = '\0';
	}
}

void overview_count(struct overview *overview, const struct pv_sample *sample)
{
	if (!overview->latest || overview->latest->pid != sample->pid)
		overview->latest = process_of(overview, sample->pid);
	if (overview->latest)
		overview->latest->samples++;
}

static const char *name_of_process(const struct overview *overview,
				   const struct overview_process *process)
{
	for (unsigned steps = 0; process && steps < MAX_ANCESTORS; steps++) {
		if (process->name[0])
			return process->name;
		process = g_hash_table_lookup(overview->processes,
					      GUINT_TO_POINTER(process->parent_pid));
	}
	return NULL;
}

static int compare_processes(const void *left, const void *right)
{
	const struct overview_process *a = *(struct overview_process *const *)left;
	const struct overview_process *b = *(struct overview_process *const *)right;

	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a->pid < b->pid ? -1 : 1;
}

static void list_processes(const struct overview *overview, uint64_t samples, struct result *result)
{
	g_autoptr(GPtrArray) sampled = g_ptr_array_new();
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, overview->processes);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		const struct overview_process *process = value;

		if (process->samples && process->pid != PV_UNKNOWN_ID)
			g_ptr_array_add(sampled, value);
	}
	g_ptr_array_sort(sampled, compare_processes);
	for (size_t i = 0; i < MIN(sampled->len, RESULT_MAX_PROCESSES); i++) {
		const struct overview_process *process = g_ptr_array_index(sampled, i);

		*result_add_process(result) = (struct process_share){
			.pid = process->pid,
			.name = g_strdup(name_of_process(overview, process)),
			.percent = pv_percent(process->samples, samples),
		};
	}
}

/* In the words of perf record --call-graph. */
static char *call_graph_of(const struct pv_event *event)
{
	if (event->trace_format != PV_FORMAT_NONE)
		return NULL;
	if (event->sample_type & PERF_SAMPLE_STACK_USER)
		return g_strdup_printf("dwarf,%" PRIu32, event->sample_stack_user);
	if (event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return g_strdup("lbr");
	return event->sample_type & PERF_SAMPLE_CALLCHAIN ? g_strdup("fp") : NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct pv_event *a = *(const struct pv_event *const *)left;
	const struct pv_event *b = *(const struct pv_event *const *)right;

	if (a->totals.samples != b->totals.samples)
		return a->totals.samples > b->totals.samples ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

static void list_events(const struct pv_recording *recording, struct result *result)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new();

	/* perf adds a dummy event by itself, to carry the side-band records. */
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->type != PERF_TYPE_SOFTWARE ||
		    recording->events[i]->config != PERF_COUNT_SW_DUMMY)
			g_ptr_array_add(events, (void *)recording->events[i]);
	g_ptr_array_sort(events, compare_events);
	for (size_t i = 0; i < MIN(events->len, RESULT_MAX_EVENTS); i++) {
		const struct pv_event *event = g_ptr_array_index(events, i);
		const bool samples = event->trace_format == PV_FORMAT_NONE ||
				     event->trace_format == PV_FORMAT_ARM_SPE;

		*result_add_event(result) = (struct event_summary){
			.name = g_strdup(event->name),
			.samples = event->totals.samples,
			.frequency = samples && event->freq ? event->sample_period : 0,
			.period = samples && !event->freq ? event->sample_period : 0,
			.call_graph = call_graph_of(event),
		};
	}
}

void overview_describe(const struct overview *overview, const struct pv_recording *recording,
		       struct result *result)
{
	result->duration_nsec = recording->last_sample_time - recording->first_sample_time;
	list_events(recording, result);
	list_processes(overview, recording->totals.samples, result);
}
