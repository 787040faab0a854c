#include "process/processes.h"

static void free_space(void *space)
{
	space_free(space);
}

static void free_spaces(void *spaces)
{
	g_ptr_array_unref(spaces);
}

void processes_init(struct processes *processes, struct perfdata *perfdata, struct images *images)
{
	*processes = (struct processes){
		.perfdata = perfdata,
		.images = images,
		.changes = g_array_new(false, false, sizeof(struct space_change)),
		.pokes = pokes_new(),
		.spaces_by_pid = g_hash_table_new_full(NULL, NULL, NULL, free_spaces),
		.jit_processes = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release),
		.kernel = space_new(0, NULL),
		.nobody = space_new(0, NULL),
	};
	threads_init(&processes->threads);
}

void processes_done(struct processes *processes)
{
	space_free(processes->nobody);
	space_free(processes->kernel);
	g_hash_table_unref(processes->jit_processes);
	g_hash_table_unref(processes->spaces_by_pid);
	threads_done(&processes->threads);
	g_array_unref(processes->pokes);
	g_array_unref(processes->changes);
}

static GPtrArray *spaces_of(const struct processes *processes, uint32_t pid)
{
	return g_hash_table_lookup(processes->spaces_by_pid, GUINT_TO_POINTER(pid));
}

static struct space *latest_space(const struct processes *processes, uint32_t pid)
{
	const GPtrArray *spaces = spaces_of(processes, pid);

	return spaces ? g_ptr_array_index(spaces, spaces->len - 1) : NULL;
}

static struct space *start_space(struct processes *processes, uint32_t pid, uint64_t time,
				 struct space *parent)
{
	GPtrArray *spaces = spaces_of(processes, pid);
	struct space *space = space_new(time, parent);

	if (!spaces) {
		spaces = g_ptr_array_new_with_free_func(free_space);
		g_hash_table_insert(processes->spaces_by_pid, GUINT_TO_POINTER(pid), spaces);
	}
	g_ptr_array_add(spaces, space);
	return space;
}

static void apply(struct processes *processes, const struct space_change *change)
{
	const struct pv_mapping *mapping = &change->mapping;
	struct space *space = latest_space(processes, mapping->pid);

	switch (change->kind) {
	case CHANGE_KERNEL_TEXT:
	case CHANGE_KERNEL_MAPPING:
		space_add(processes->kernel, mapping);
		break;
	case CHANGE_MAPPING:
		space_add(space ? space : start_space(processes, mapping->pid, 0, NULL), mapping);
		break;
	case CHANGE_FORK:
		/* At time 0 it is perf describing a process that was already running. */
		if (mapping->time > 0 || !space)
			start_space(processes, mapping->pid, mapping->time,
				    latest_space(processes, change->parent_pid));
		break;
	case CHANGE_EXEC:
		start_space(processes, mapping->pid, mapping->time, NULL)->before_exec = space;
		break;
	}
}

/* The kernel's own mapping goes first, as old ones stretch over the modules. The sort is stable. */
static int compare_changes(const void *left, const void *right)
{
	const struct space_change *a = left;
	const struct space_change *b = right;

	if (a->mapping.time != b->mapping.time)
		return a->mapping.time < b->mapping.time ? -1 : 1;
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
	struct image *kernel = NULL;

	for (size_t i = 0; !kernel && i < processes->images->list->len; i++) {
		struct image *image = g_ptr_array_index(processes->images->list, i);

		kernel = image->view.kind == PV_IMAGE_KERNEL ? image : NULL;
	}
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

static void seal_spaces(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *context)
{
	const GPtrArray *spaces = value;

	for (size_t i = 0; i < spaces->len; i++)
		space_seal(g_ptr_array_index(spaces, i));
}

void processes_replay(struct processes *processes)
{
	if (processes->images->kcore)
		map_kcore(processes);
	if (!is_in_order(processes->changes))
		g_array_sort(processes->changes, compare_changes);
	pokes_sort(processes->pokes);
	threads_sort(&processes->threads);
	for (size_t i = 0; i < processes->changes->len; i++)
		apply(processes, &g_array_index(processes->changes, struct space_change, i));
	g_hash_table_foreach(processes->spaces_by_pid, seal_spaces, NULL);
}

struct viewpoint processes_viewpoint(const struct processes *processes, uint32_t pid, uint64_t time)
{
	const GPtrArray *spaces = spaces_of(processes, pid);
	struct viewpoint viewpoint = { processes->nobody, time, 0, UINT64_MAX, pid };
	size_t low = 0;

	if (!spaces)
		return viewpoint;

	for (size_t high = spaces->len; high - low > 1;) {
		const size_t middle = low + (high - low) / 2;
		const uint64_t born_time =
			((struct space *)g_ptr_array_index(spaces, middle))->born_time;

		if (born_time <= time) {
			low = middle;
			viewpoint.from_time = born_time;
		} else {
			high = middle;
			viewpoint.until_time = born_time;
		}
	}
	viewpoint.user = g_ptr_array_index(spaces, low);
	return viewpoint;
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

	/*
	 * A loader maps a file in a few steps; a longer history than that is itself a reason to
	 * doubt.
	 */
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
