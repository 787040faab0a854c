#include "engine/overview.h"

#include "base/each.h"
#include "base/search.h"
#include "common/check.h"

struct sampled_process {
	uint32_t pid;
	uint64_t samples;
};

static int compare_processes(const void *left, const void *right)
{
	const struct sampled_process *a = left;
	const struct sampled_process *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->pid, b->pid);
}

static GArray *busiest_first(const struct counts *counts)
{
	GArray *sampled = g_array_new(false, false, sizeof(struct sampled_process));
	void *samples;
	void *pid;

	FOR_EACH_IN_TABLE (counts->by_pid, &pid, &samples)
		if (GPOINTER_TO_UINT(pid) != PV_UNKNOWN_ID)
			g_array_append_vals(sampled,
					    &(struct sampled_process){ GPOINTER_TO_UINT(pid),
								       *(uint64_t *)samples },
					    1);
	g_array_sort(sampled, compare_processes);
	return sampled;
}

void overview_list_processes(const struct processes *processes, const struct counts *counts,
			     struct result *result)
{
	g_autoptr(GArray) sampled = busiest_first(counts);

	for (size_t i = 0; i < MIN(sampled->len, RESULT_MAX_PROCESSES); i++) {
		const struct sampled_process *busy =
			&g_array_index(sampled, struct sampled_process, i);
		const struct process *process =
			process_table_find(&processes->table, busy->pid, TIME_FINAL).process;

		*result_add_process(result) = (struct process_share){
			.pid = busy->pid,
			.name = process ? g_strdup(process->name) : NULL,
			.percent = pv_percent(busy->samples, counts_samples(counts)),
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

	return COMPARE(b->totals.samples, a->totals.samples) ?: COMPARE(a->index, b->index);
}

void overview_list_events(const struct pv_recording *recording, struct result *result)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new();

	FOR_EACH_EVENT (event, recording)
		if (!is_dummy(event))
			g_ptr_array_add(events, (void *)event);
	g_ptr_array_sort(events, compare_events);
	for (size_t i = 0; i < MIN(events->len, RESULT_MAX_EVENTS); i++) {
		const struct pv_event *event = events->pdata[i];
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

const char *overview_busiest_program(const struct processes *processes, const struct counts *counts)
{
	g_autoptr(GArray) sampled = busiest_first(counts);
	g_autoptr(GHashTable) by_program =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	const char *busiest = NULL;
	uint64_t most = 0;

	FOR_EACH_IN_ARRAY (const struct sampled_process, busy, sampled) {
		const struct process *process =
			process_table_find(&processes->table, busy->pid, TIME_FINAL).process;

		if (!process || !process->program)
			continue;

		uint64_t *samples =
			table_entry(by_program, process->program->image->path, sizeof(uint64_t));

		*samples += busy->samples;
		if (*samples > most) {
			most = *samples;
			busiest = process->program->image->path;
		}
	}
	return busiest;
}
