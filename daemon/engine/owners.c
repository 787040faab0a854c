#include "engine/owners.h"

#include <perfvet/workload.h>

#include "binary/manifest.h"
#include "perfdata/stream.h"
#include "process/cgroup_owner.h"

/* Stands for every cgroup that is in no container. */
#define THE_HOST 1

static void destroy_owner(void *data)
{
	struct owner *owner = data;

	g_free(owner->name);
	g_free(owner);
}

static struct owner *owner_named(struct owners *owners, const char *name)
{
	struct owner *owner = name ? g_hash_table_lookup(owners->by_name, name) : NULL;

	if (owner)
		return owner;

	owner = g_new(struct owner, 1);
	*owner = (struct owner){ .name = g_strdup(name) };
	g_ptr_array_add(owners->list, owner);
	if (name)
		g_hash_table_insert(owners->by_name, owner->name, owner);
	return owner;
}

/* NULL unless `perfvet collect` saved it. */
static const char *container_name(const struct owners *owners, const char *id)
{
	return manifest_container_name(owners->processes->images, id);
}

static void add_cgroup(void *id, void *path, void *context)
{
	struct owners *owners = context;
	const struct cgroup_owner found = cgroup_owner_of(path);
	const char *name = found.name;

	if (found.kind == CGROUP_CONTAINER) {
		g_hash_table_insert(owners->containers, id,
				    GUINT_TO_POINTER(g_str_hash(found.name) | 2));
		name = container_name(owners, found.name);
	}
	if (name)
		g_hash_table_insert(owners->by_cgroup, id, owner_named(owners, name));
	g_free(found.name);
}

void owners_init(struct owners *owners, const struct processes *processes)
{
	const GPtrArray *list = processes->table.list;

	*owners = (struct owners){
		.processes = processes,
		.list = g_ptr_array_new_with_free_func(destroy_owner),
		.by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.by_cgroup = g_hash_table_new(NULL, NULL),
		.containers = g_hash_table_new(NULL, NULL),
		.by_program = g_new0(struct owner *, list->len),
		.latest_cgroups = g_new0(uint64_t, list->len),
		.knows_containers = g_hash_table_size(processes->table.cgroups) > 0,
	};
	owners->idle = owner_named(owners, NULL);
	owners->unknown = owner_named(owners, NULL);
	owners->kernel = owner_named(owners, PV_KERNEL_WORKLOAD);
	g_hash_table_foreach(processes->table.cgroups, add_cgroup, owners);
	for (size_t i = 0; i < list->len; i++) {
		const struct process *process = list->pdata[i];

		owners->knows_containers |= process->mount_namespace != 0;
		/* The mappings of pid 0 are a blend of all outside perf's PID namespace. */
		if (!process->program || process->pid == 0)
			continue;
		owners->by_program[i] = owner_named(owners, process->program->image->path);
		owners->program_count += !owners->by_program[i]->is_program;
		owners->by_program[i]->is_program = true;
	}
}

void owners_done(struct owners *owners)
{
	g_free(owners->latest_cgroups);
	g_free(owners->by_program);
	g_hash_table_unref(owners->containers);
	g_hash_table_unref(owners->by_cgroup);
	g_hash_table_unref(owners->by_name);
	g_ptr_array_unref(owners->list);
}

static void count_sample(struct owners *owners, const struct sample *sample, uint64_t record_number)
{
	const struct process_table *table = &owners->processes->table;
	const uint64_t time =
		processes_sample_time(owners->processes, &sample->view, record_number);
	const struct process *process = process_table_find(table, sample->view.pid, time).process;
	struct owner *owner = owners_find(owners, sample, process);

	if (owner->samples++ == 0)
		owner->cgroup = process_table_cgroup(table, sample->cgroup_id);
	if (process)
		owners->latest_cgroups[process->index] = sample->cgroup_id;
}

int owners_count(struct owners *owners)
{
	struct perfdata *perfdata = owners->processes->perfdata;
	AUTO(stream) stream = stream_new(perfdata, STREAM_LATER_PASS);
	struct sample sample = { 0 };
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		sample_reserve(&sample, record.body.left);
		if (sample_try_parse(perfdata, &record, &sample))
			count_sample(owners, &sample, record.number);
	}
	sample_done(&sample);
	return status;
}

struct owner *owners_of_process(const struct owners *owners, const struct process *process)
{
	const struct sample latest = { .cgroup_id = process ? owners->latest_cgroups[process->index]
							    : 0 };

	return owners_find(owners, &latest, process);
}

uint64_t owners_container(const struct owners *owners, uint32_t pid, uint64_t time)
{
	const struct process *process =
		owners->knows_containers
			? process_table_find(&owners->processes->table, pid, time).process
			: NULL;

	if (!process)
		return 0;

	void *cgroup = GSIZE_TO_POINTER(owners->latest_cgroups[process->index]);

	if (process->mount_namespace || !cgroup)
		return process->mount_namespace;
	return GPOINTER_TO_UINT(g_hash_table_lookup(owners->containers, cgroup)) ?: THE_HOST;
}
