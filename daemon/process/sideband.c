#include "process/sideband.h"

#include <sys/mman.h>

#include "base/each.h"
#include "perfdata/quota.h"

#define KSYMBOL_UNREGISTER 1

/* A record's own fields, and where and when it was. */
struct sideband_fields {
	struct cursor body;
	struct trailer trailer;
	struct space_change change;
};

/* Reads a thread's number, once the change has its process. Returns whether it is the main one. */
static bool note_thread(struct processes *processes, struct sideband_fields *fields)
{
	const struct pv_mapping *mapping = &fields->change.mapping;
	const uint32_t tid = cursor_u32(&fields->body);

	if (fields->body.overrun)
		return false;
	threads_note(&processes->threads, mapping->pid, tid, mapping->time);
	/* Every process outside perf's PID namespace is 0. */
	return tid == mapping->pid && tid != 0;
}

/* The rest of the record, for as long as the recording is open. */
static const char *keep_text(struct processes *processes, const struct cursor *body)
{
	g_autofree char *text =
		g_strndup(body->left ? (const char *)body->at : "", cursor_text_length(body));

	return g_string_chunk_insert_const(processes->perfdata->texts, text);
}

static void add_change(struct processes *processes, struct sideband_fields *fields,
		       enum change_kind kind)
{
	fields->change.kind = kind;
	if (!fields->body.overrun)
		g_array_append_val(processes->changes, fields->change);
}

static void read_extent(struct pv_mapping *mapping, uint64_t start, uint64_t size)
{
	mapping->start = start;
	mapping->end = start + MIN(size, ~start);
}

static struct image *intern_named(struct processes *processes, struct sideband_fields *fields,
				  struct image_name *name)
{
	const char *text = fields->body.left ? (const char *)fields->body.at : "";
	const size_t length = cursor_text_length(&fields->body);
	g_autofree char *terminated = length < fields->body.left ? NULL : g_strndup(text, length);
	struct image *image;

	name->path = terminated ?: text;
	image = images_intern(processes->images, name);
	name->path = NULL;
	return image;
}

/* Returns whether the mapping is executable. */
static bool read_file_identity(struct sideband_fields *fields, struct image_name *name)
{
	struct cursor identity = cursor_slice(&fields->body, 24);
	const uint32_t protection = cursor_u32(&fields->body);

	cursor_skip(&fields->body, 4);
	if (identity.overrun)
		return false;

	if (fields->change.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		name->build_id = build_id_from_bytes(identity.at + 4, identity.at[0]);
	} else {
		name->device_major = cursor_u32(&identity);
		name->device_minor = cursor_u32(&identity);
		name->inode = cursor_u64(&identity);
	}
	/* Some recorders leave the protection 0 in the mappings that they make up. */
	return (protection & PROT_EXEC) ||
	       (protection == 0 && !(fields->change.misc & PERF_RECORD_MISC_MMAP_DATA));
}

static void locate_kernel_text(struct processes *processes, struct image *image,
			       struct pv_mapping *mapping)
{
	/*
	 * perf inject -B writes the mapping again, with its address but with no offset. simpleperf
	 * gives no offset either, and its address need not be that of the symbol that it names.
	 */
	image->reference_address =
		mapping->file_offset ?: (processes->perfdata->android ? 0 : mapping->start);
	processes->kernel_located |= mapping->file_offset || mapping->start;
	mapping->time = 0;
	if (mapping->start != 0)
		return;

	/* An old perf starts the mapping at 0, and with hidden addresses any perf does. */
	mapping->start = mapping->file_offset ? mapping->file_offset : UINT64_C(1) << 63;
	if (mapping->end <= mapping->start)
		mapping->end = UINT64_MAX;
}

static void absorb_mapping(struct processes *processes, uint32_t type,
			   struct sideband_fields *fields)
{
	const unsigned mode = fields->change.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct pv_mapping *mapping = &fields->change.mapping;
	struct image_name name = { .kernel_mode = mode == PERF_RECORD_MISC_KERNEL };
	bool executable = !(fields->change.misc & PERF_RECORD_MISC_MMAP_DATA);
	struct image *image = NULL;
	uint64_t start;

	mapping->pid = cursor_u32(&fields->body);
	note_thread(processes, fields);
	start = cursor_u64(&fields->body);
	read_extent(mapping, start, cursor_u64(&fields->body));
	mapping->file_offset = cursor_u64(&fields->body);
	if (type == PERF_RECORD_MMAP2)
		executable = read_file_identity(fields, &name);
	if (fields->body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;

	if (executable || name.kernel_mode) {
		image = intern_named(processes, fields, &name);
		mapping->image = &image->view;
	} else if (cursor_text_length(&fields->body) > 1 && fields->body.at[0] == '/' &&
		   fields->body.at[1] != '/') {
		fields->change.data_path = keep_text(processes, &fields->body);
	}
	if (image && image->view.kind == PV_IMAGE_KERNEL) {
		locate_kernel_text(processes, image, mapping);
		add_change(processes, fields, CHANGE_KERNEL_TEXT);
	} else if (!name.kernel_mode) {
		add_change(processes, fields, CHANGE_MAPPING);
	} else if (start != 0) { /* with hidden addresses, every module claims 0 */
		add_change(processes, fields, CHANGE_KERNEL_MAPPING);
	}
}

/* FORK and EXIT records have their own time, which is 0 in those that perf makes up. */
static void absorb_task(struct processes *processes, uint32_t type, struct cursor body)
{
	struct task task = { .pid = cursor_u32(&body) };

	task.parent_pid = cursor_u32(&body);
	task.tid = cursor_u32(&body);
	cursor_skip(&body, 4);
	*(type == PERF_RECORD_FORK ? &task.start_time : &task.end_time) = cursor_u64(&body);
	if (!body.overrun && (task.start_time || task.end_time))
		g_array_append_val(processes->tasks, task);
}

static void absorb_fork(struct processes *processes, struct sideband_fields *fields)
{
	struct space_change *change = &fields->change;

	change->mapping.pid = cursor_u32(&fields->body);
	change->parent_pid = cursor_u32(&fields->body);
	note_thread(processes, fields);
	/* perf marks the forks that it makes up; their mappings follow in records of their own. */
	if (change->mapping.pid != change->parent_pid &&
	    !(change->misc & PERF_RECORD_MISC_FORK_EXEC))
		add_change(processes, fields, CHANGE_FORK);
}

/* BPF programs and trampolines. They come and go by the thousand, so they share one image. */
static void absorb_kernel_symbol(struct processes *processes, struct sideband_fields *fields)
{
	const struct image_name name = { .path = GENERATED_KERNEL_CODE_PATH, .kernel_mode = true };
	const uint64_t start = cursor_u64(&fields->body);

	read_extent(&fields->change.mapping, start, cursor_u32(&fields->body));
	cursor_skip(&fields->body, 2);
	if (cursor_u16(&fields->body) & KSYMBOL_UNREGISTER)
		return;

	fields->change.mapping.image = &images_intern(processes->images, &name)->view;
	add_change(processes, fields, CHANGE_KERNEL_MAPPING);
}

static void absorb_poke(struct processes *processes, struct sideband_fields *fields)
{
	const uint64_t address = cursor_u64(&fields->body);
	const uint16_t size_before = cursor_u16(&fields->body);
	const uint16_t size_after = cursor_u16(&fields->body);
	const struct cursor before = cursor_slice(&fields->body, size_before);
	const struct cursor after = cursor_slice(&fields->body, size_after);

	if (!fields->body.overrun)
		pokes_add(processes->pokes, address, fields->change.mapping.time, before, after);
}

static void absorb_thread(struct processes *processes, uint32_t type,
			  struct sideband_fields *fields)
{
	struct process_attribute given = { .time = fields->change.mapping.time,
					   .pid = cursor_u32(&fields->body) };

	fields->change.mapping.pid = given.pid;

	const bool main_thread = note_thread(processes, fields);

	if (type == PERF_RECORD_COMM && (fields->change.misc & PERF_RECORD_MISC_COMM_EXEC))
		add_change(processes, fields, CHANGE_EXEC);
	if (type == PERF_RECORD_COMM && cursor_text_length(&fields->body))
		given.name = keep_text(processes, &fields->body);
	/* Each namespace is a device and an inode. */
	if (type == PERF_RECORD_NAMESPACES && cursor_u64(&fields->body) > MNT_NS_INDEX) {
		cursor_take(&fields->body, 2 * MNT_NS_INDEX + 1, 8);
		given.mount_namespace = cursor_u64(&fields->body);
	}
	if (main_thread && (given.name || given.mount_namespace))
		g_array_append_val(processes->attributes, given);
}

static void absorb_cgroup(struct processes *processes, struct sideband_fields *fields)
{
	const uint64_t id = cursor_u64(&fields->body);

	if (!fields->body.overrun)
		g_hash_table_insert(processes->table.cgroups, GSIZE_TO_POINTER(id),
				    (char *)keep_text(processes, &fields->body));
}

static struct sideband_fields open_fields(struct processes *processes, const struct record *record)
{
	struct sideband_fields fields = { record->body,
					  record_trailer(processes->perfdata, record),
					  { .misc = 0 } };

	fields.body.left -= fields.trailer.size;
	fields.change.misc = record->misc;
	fields.change.part = record->part;
	fields.change.mapping.offset = record->offset;
	fields.change.mapping.pid = PV_UNKNOWN_ID;
	fields.change.mapping.time = processes_time_of(processes, record, &fields.trailer);
	return fields;
}

/* Pipe mode brings its events as records, but always before any record that has a trailer. */
static bool events_are_timed(const struct events *events)
{
	FOR_EACH_POINTER (const struct event, event, events->list)
		if (event->sample_id_all && (event->view.sample_type & PERF_SAMPLE_TIME))
			return true;
	return false;
}

int sideband_absorb(struct processes *processes, const struct record *record)
{
	struct sideband_fields fields;

	if (record->type == PERF_RECORD_SAMPLE || record->type >= RECORD_FIRST_TOOL_TYPE)
		return 0;
	if (processes->changes->len == 0)
		processes->timed = events_are_timed(&processes->perfdata->events);

	fields = open_fields(processes, record);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		absorb_task(processes, record->type, fields.body);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		absorb_mapping(processes, record->type, &fields);
	else if (record->type == PERF_RECORD_FORK)
		absorb_fork(processes, &fields);
	else if (record->type == PERF_RECORD_KSYMBOL)
		absorb_kernel_symbol(processes, &fields);
	else if (record->type == PERF_RECORD_TEXT_POKE)
		absorb_poke(processes, &fields);
	else if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_ITRACE_START ||
		 record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
		 record->type == PERF_RECORD_NAMESPACES)
		absorb_thread(processes, record->type, &fields);
	else if (record->type == PERF_RECORD_CGROUP)
		absorb_cgroup(processes, &fields);

	if (fields.body.overrun)
		record_too_short(processes->perfdata, record);
	if (processes->changes->len + processes->pokes->len > LIMIT_PROCESS_RECORDS)
		return problems_fail(&processes->perfdata->problems, -E2BIG,
				     "past the limit on mappings, forks and patched bytes (%u)",
				     LIMIT_PROCESS_RECORDS);
	if (MAX(processes->threads.owners->len, processes->attributes->len) >
		    LIMIT_PROCESS_RECORDS ||
	    processes->tasks->len / 2 > LIMIT_PROCESS_RECORDS)
		return problems_fail(&processes->perfdata->problems, -E2BIG,
				     "past the limit on threads (%u)", LIMIT_PROCESS_RECORDS);
	if (g_hash_table_size(processes->table.cgroups) > LIMIT_PROCESS_RECORDS)
		return problems_fail(&processes->perfdata->problems, -E2BIG,
				     "past the limit on cgroups (%u)", LIMIT_PROCESS_RECORDS);
	return 0;
}
