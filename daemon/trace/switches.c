#include "trace/switches.h"

#include "base/each.h"
#include "base/search.h"
#include "perfdata/quota.h"

struct task_switch {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
};

void switches_init(struct switches *switches, struct perfdata *perfdata)
{
	*switches = (struct switches){ .perfdata = perfdata };
	switches->by_cpu = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

void switches_done(struct switches *switches)
{
	g_hash_table_unref(switches->by_cpu);
}

static int add_switch(struct switches *switches, uint32_t cpu, const struct task_switch *added)
{
	GArray *list = g_hash_table_lookup(switches->by_cpu, GUINT_TO_POINTER(cpu));
	const struct task_switch *last =
		list ? &g_array_index(list, struct task_switch, list->len - 1) : NULL;

	/* Both the old task and the new one report a CPU-wide switch. */
	if (last && last->tid == added->tid && last->pid == added->pid && last->time <= added->time)
		return 0;
	if (switches->count++ == LIMIT_TASK_SWITCHES)
		return problems_fail(&switches->perfdata->problems, -E2BIG,
				     "past the limit on task switches (%u)", LIMIT_TASK_SWITCHES);

	if (!list) {
		list = g_array_new(false, false, sizeof(struct task_switch));
		g_hash_table_insert(switches->by_cpu, GUINT_TO_POINTER(cpu), list);
	}
	g_array_append_val(list, *added);
	return 0;
}

int switches_absorb(struct switches *switches, const struct record *record)
{
	const bool starts_tracer = record->type == PERF_RECORD_ITRACE_START;
	const bool out = !starts_tracer && record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (!starts_tracer && record->type != PERF_RECORD_SWITCH_CPU_WIDE &&
	    (record->type != PERF_RECORD_SWITCH || out))
		return 0;

	const struct trailer trailer = record_trailer(switches->perfdata, record);
	struct task_switch added = { trailer.time, trailer.pid, trailer.tid };
	struct cursor body = record->body;

	body.left -= trailer.size;
	if (starts_tracer || out) {
		added.pid = cursor_u32(&body);
		added.tid = cursor_u32(&body);
	}
	/* The reader of side-band records has reported one that is too short. */
	if (body.overrun || trailer.cpu == PV_UNKNOWN_ID)
		return 0;

	switches->recorded |= !starts_tracer;
	return add_switch(switches, trailer.cpu, &added);
}

static int compare_times(const void *left, const void *right)
{
	const struct task_switch *a = left;
	const struct task_switch *b = right;

	return COMPARE(a->time, b->time);
}

void switches_sort(struct switches *switches)
{
	void *list;

	FOR_EACH_IN_TABLE (switches->by_cpu, NULL, &list)
		g_array_sort(list, compare_times);
}

struct running_task switches_task_at(const struct switches *switches, uint32_t cpu, uint64_t time)
{
	const GArray *list = g_hash_table_lookup(switches->by_cpu, GUINT_TO_POINTER(cpu));
	const struct task_switch *all = list ? (const struct task_switch *)list->data : NULL;
	const size_t count = list ? list->len : 0;
	const size_t next = PARTITION_POINT(i, count, all[i].time <= time);
	const uint64_t until_time = next < count ? all[next].time : UINT64_MAX;

	if (next == 0)
		return (struct running_task){ PV_UNKNOWN_ID, PV_UNKNOWN_ID, 0, until_time };
	return (struct running_task){ all[next - 1].pid, all[next - 1].tid, all[next - 1].time,
				      until_time };
}
