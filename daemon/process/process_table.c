#include "process/process_table.h"

#include "base/each.h"
#include "base/search.h"
#include "base/table_memory.h"
#include "binary/images.h"

static void destroy_process(void *data)
{
	struct process *process = data;

	space_free(process->space);
	g_free(process);
}

void process_table_init(struct process_table *table)
{
	*table = (struct process_table){
		.list = g_ptr_array_new_with_free_func(destroy_process),
		.by_pid =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.cgroups = g_hash_table_new(NULL, NULL),
	};
}

void process_table_done(struct process_table *table)
{
	g_hash_table_unref(table->cgroups);
	g_hash_table_unref(table->by_pid);
	g_ptr_array_unref(table->list);
}

static struct process *latest(const struct process_table *table, uint32_t pid)
{
	const GPtrArray *history = g_hash_table_lookup(table->by_pid, GUINT_TO_POINTER(pid));

	return history ? history->pdata[history->len - 1] : NULL;
}

static struct process *add(struct process_table *table, uint32_t pid, uint64_t time)
{
	struct process *process = g_new(struct process, 1);

	*process = (struct process){ .pid = pid, .index = table->list->len, .start_time = time };
	table_append(table->by_pid, GUINT_TO_POINTER(pid), process);
	g_ptr_array_add(table->list, process);
	return process;
}

void process_table_fork(struct process_table *table, uint32_t pid, uint32_t parent_pid,
			uint64_t time)
{
	const struct process *parent = latest(table, parent_pid);

	/* At time 0 it is perf describing a process that was already running. */
	if (time == 0 && latest(table, pid))
		return;

	struct process *child = add(table, pid, time);

	child->space = space_new(time, parent ? parent->space : NULL);
	child->parent = parent;
	child->program = parent ? parent->program : NULL;
}

void process_table_exec(struct process_table *table, uint32_t pid, uint64_t time)
{
	const struct process *before = latest(table, pid);
	struct process *process = add(table, pid, time);

	process->space = space_new(time, NULL);
	process->before_exec = before;
}

/*
 * An exec maps the program before its loader. Of a process that was already running, perf lists
 * the mappings by address at time 0, and a library may lie below the program.
 */
static bool is_better_program(const struct process *process, const struct pv_mapping *mapping)
{
	const struct pv_mapping *known = process->program;

	if (!mapping->image || mapping->image->kind != PV_IMAGE_FILE)
		return false;
	if (!known || (known->pid != process->pid && mapping->time == 0))
		return true;
	return image_is_shared_library(known->image) && !image_is_shared_library(mapping->image);
}

void process_table_map(struct process_table *table, const struct pv_mapping *mapping)
{
	struct process *process = latest(table, mapping->pid) ?: add(table, mapping->pid, 0);

	if (!process->space)
		process->space = space_new(0, NULL);
	space_add(process->space, mapping);
	if (is_better_program(process, mapping))
		process->program = mapping;
}

struct process *process_table_at(struct process_table *table, uint32_t pid, uint64_t time)
{
	return process_table_find(table, pid, time).process ?: add(table, pid, 0);
}

void process_table_seal(struct process_table *table)
{
	FOR_EACH_POINTER (struct process, process, table->list) {
		const struct process *earlier = process->parent ?: process->before_exec;

		if (earlier) {
			process->name = process->name ?: earlier->name;
			process->mount_namespace =
				process->mount_namespace ?: earlier->mount_namespace;
		}
		if (process->space)
			space_seal(process->space);
		table->described_pids += process->space && process == latest(table, process->pid);
	}
}

struct process_span process_table_find(const struct process_table *table, uint32_t pid,
				       uint64_t time)
{
	const GPtrArray *history = g_hash_table_lookup(table->by_pid, GUINT_TO_POINTER(pid));

	if (!history)
		return (struct process_span){ NULL, 0, UINT64_MAX };

	struct process *const *list = (struct process **)history->pdata;
	const size_t found = PARTITION_POINT(i, history->len - 1, list[i + 1]->start_time <= time);

	return (struct process_span){ list[found], found > 0 ? list[found]->start_time : 0,
				      found + 1 < history->len ? list[found + 1]->start_time
							       : UINT64_MAX };
}

uint32_t process_table_sole_pid(const struct process_table *table)
{
	const struct process *first = table->described_pids == 1 ? table->list->pdata[0] : NULL;

	return first ? first->pid : PV_UNKNOWN_ID;
}

const char *process_table_cgroup(const struct process_table *table, uint64_t id)
{
	return g_hash_table_lookup(table->cgroups, GSIZE_TO_POINTER(id));
}
