#include "process/processes.h"

#include "base/each.h"
#include "base/search.h"
#include "binary/kallsyms.h"

void processes_init(struct processes *processes, struct perfdata *perfdata, struct images *images)
{
	*processes = (struct processes){
		.perfdata = perfdata,
		.images = images,
		.changes = g_array_new(false, false, sizeof(struct space_change)),
		.pokes = pokes_new(),
		.tasks = g_array_sized_new(false, false, sizeof(struct task), 1),
		.attributes = g_array_new(false, false, sizeof(struct process_attribute)),
		.jit_processes = g_new0(struct jit_process *, 1),
		.kernel = space_new(0, NULL),
		.nobody = space_new(0, NULL),
	};
	process_table_init(&processes->table);
	threads_init(&processes->threads);
}

void processes_done(struct processes *processes)
{
	space_free(processes->nobody);
	space_free(processes->kernel);
	g_free(*processes->jit_processes);
	g_free(processes->jit_processes);
	process_table_done(&processes->table);
	g_array_unref(processes->attributes);
	threads_done(&processes->threads);
	g_array_unref(processes->tasks);
	g_array_unref(processes->pokes);
	g_array_unref(processes->changes);
}

static void apply(struct processes *processes, const struct space_change *change)
{
	const struct pv_mapping *mapping = &change->mapping;

	switch (change->kind) {
	case CHANGE_KERNEL_TEXT:
	case CHANGE_KERNEL_MAPPING:
		space_add(processes->kernel, mapping);
		break;
	case CHANGE_MAPPING:
		process_table_map(&processes->table, mapping);
		break;
	case CHANGE_FORK:
		process_table_fork(&processes->table, mapping->pid, change->parent_pid,
				   mapping->time);
		break;
	case CHANGE_EXEC:
		process_table_exec(&processes->table, mapping->pid, mapping->time);
		break;
	}
}

/* The kernel's own mapping goes first, as old ones stretch over the modules. The sort is stable. */
static int compare_changes(const void *left, const void *right)
{
	const struct space_change *a = left;
	const struct space_change *b = right;

	if (a->mapping.time != b->mapping.time)
		return COMPARE(a->mapping.time, b->mapping.time);
	return (b->kind == CHANGE_KERNEL_TEXT) - (a->kind == CHANGE_KERNEL_TEXT);
}

static bool is_in_order(const GArray *changes)
{
	const struct space_change *list = (const void *)changes->data;

	for (size_t i = 1; i < changes->len; i++)
		if (compare_changes(&list[i - 1], &list[i]) > 0)
			return false;
	return true;
}

/* kcore says where kernel code was even if no record does. */
static void map_kcore(struct processes *processes)
{
	const GArray *code = processes->images->kcore->code;
	struct image *kernel = kallsyms_kernel_image(processes->images);

	if (!kernel)
		kernel = images_intern(
			processes->images,
			&(struct image_name){ .path = KERNEL_IMAGE_PATH, .kernel_mode = true });

	for (size_t i = 0; i < MIN(code->len, 4096); i++) {
		const struct code_range *range = &g_array_index(code, struct code_range, i);
		const struct space_change change = {
			.kind = CHANGE_KERNEL_TEXT,
			.mapping = { .start = range->link_address,
				     .pid = PV_UNKNOWN_ID,
				     .image = &kernel->view,
				     .end = range->link_address +
					    MIN(range->size, ~range->link_address) },
		};

		g_array_prepend_val(processes->changes, change);
		processes->kernel_located = true;
	}
}

static int compare_attributes(const void *left, const void *right)
{
	const struct process_attribute *a = left;
	const struct process_attribute *b = right;

	return COMPARE(a->time, b->time);
}

static void apply_attributes(struct processes *processes)
{
	g_array_sort(processes->attributes, compare_attributes);
	FOR_EACH_IN_ARRAY (const struct process_attribute, given, processes->attributes) {
		struct process *process =
			process_table_at(&processes->table, given->pid, given->time);

		process->name = given->name ?: process->name;
		process->mount_namespace = given->mount_namespace ?: process->mount_namespace;
	}
}

void processes_replay(struct processes *processes)
{
	if (processes->images->kcore)
		map_kcore(processes);
	if (!is_in_order(processes->changes))
		g_array_sort(processes->changes, compare_changes);
	pokes_sort(processes->pokes);
	lifetimes_pair(processes->tasks);
	threads_sort(&processes->threads);
	for (size_t i = 0; i < processes->changes->len; i++)
		apply(processes, &g_array_index(processes->changes, struct space_change, i));
	apply_attributes(processes);
	process_table_seal(&processes->table);
}

struct viewpoint processes_viewpoint(const struct processes *processes, uint32_t pid, uint64_t time)
{
	const struct process_span span = process_table_find(&processes->table, pid, time);
	struct space *space = span.process ? span.process->space : NULL;

	return (struct viewpoint){
		space ?: processes->nobody, span.process, time, span.from_time, span.until_time, pid
	};
}

struct viewpoint processes_thread_viewpoint(const struct processes *processes, uint32_t tid,
					    uint64_t time)
{
	return processes_viewpoint(processes, threads_pid_at(&processes->threads, tid, time), time);
}

static const struct pv_mapping *code_in(const struct space_range *range)
{
	return range->mapping && range->mapping->image ? range->mapping : NULL;
}

struct mapped_range processes_search_range(const struct processes *processes,
					   const struct viewpoint *viewpoint, uint64_t address,
					   bool kernel_mode)
{
	const bool top_half = address >= TOP_HALF;
	struct space *first = top_half || kernel_mode ? processes->kernel : viewpoint->user;
	const struct space_range *range = space_find(first, address, viewpoint->time);
	struct mapped_range mapped = { range->start, range->end - range->start, code_in(range),
				       first == processes->kernel };
	uint64_t end;

	if (mapped.mapping)
		return mapped;

	end = MIN(range->end, top_half ? UINT64_MAX : TOP_HALF);
	mapped.start = MAX(mapped.start, top_half ? TOP_HALF : 0);
	range = space_find(mapped.kernel ? viewpoint->user : processes->kernel, address,
			   viewpoint->time);
	mapped.start = MAX(mapped.start, range->start);
	mapped.size = MIN(end, range->end) - mapped.start;
	mapped.mapping = code_in(range);
	mapped.kernel = mapped.mapping ? !mapped.kernel : top_half;
	return mapped;
}

bool processes_code_changed(const struct processes *processes, uint32_t pid,
			    const struct pv_mapping *mapping, uint64_t address, uint64_t from_time)
{
	const struct pv_mapping *current = mapping;

	/* A loader maps a file in a few steps; a longer history is itself a reason to doubt. */
	for (unsigned steps = 0; steps < 16; steps++) {
		struct viewpoint before;
		const struct pv_mapping *earlier;

		if (current->time <= from_time)
			return false;

		before = processes_viewpoint(processes, pid, current->time - 1);
		earlier = space_find(image_is_kernel_code(image_of(mapping)) ? processes->kernel
									     : before.user,
				     address, before.time)
				  ->mapping;
		if (!earlier && before.from_time > from_time) {
			before = processes_viewpoint(processes, pid, before.from_time - 1);
			earlier = space_find(before.user, address, before.time)->mapping;
		}
		if (!earlier)
			return false;
		if (earlier->image && (earlier->image != mapping->image ||
				       earlier->start - earlier->file_offset !=
					       mapping->start - mapping->file_offset))
			return true;
		current = earlier;
	}
	return true;
}
