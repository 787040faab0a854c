/* Who had what mapped when. */
#ifndef PERFVET_PROCESS_PROCESSES_H
#define PERFVET_PROCESS_PROCESSES_H

#include <perfvet/sample.h>
#include <perfvet/spe.h>

#include "binary/images.h"
#include "perfdata/record.h"
#include "process/lifetimes.h"
#include "process/pokes.h"
#include "process/process_table.h"
#include "process/threads.h"

#define NEGATIVE_TIME (UINT64_C(1) << 63)

enum change_kind {
	CHANGE_KERNEL_TEXT,
	CHANGE_KERNEL_MAPPING,
	CHANGE_MAPPING,
	CHANGE_FORK,
	CHANGE_EXEC,
};

/* A record that changed an address space. All kinds use the mapping's time and pid. */
struct space_change {
	struct pv_mapping mapping; /* without an image if it is not executable */
	uint32_t parent_pid;
	uint32_t part;
	uint16_t misc;
	enum change_kind kind;
	const char *data_path; /* of a file that is mapped without being executable */
};

/* A record that gave a process a name or a mount namespace. */
struct process_attribute {
	uint64_t time;
	uint32_t pid;
	const char *name;
	uint64_t mount_namespace;
};

struct processes {
	struct perfdata *perfdata;
	struct images *images;
	GArray *changes; /* struct space_change */
	GArray *pokes;
	struct threads threads;
	GArray *tasks; /* see process/lifetimes.h */
	GArray *attributes; /* struct process_attribute */
	struct process_table table;
	struct jit_process **jit_processes; /* see jit_process_of() */
	struct space *kernel;
	struct space *nobody; /* stands for processes that the recording does not describe */
	bool timed; /* side-band records have times; otherwise their numbers serve as such */
	bool kernel_located;
};

void processes_init(struct processes *processes, struct perfdata *perfdata, struct images *images);
void processes_done(struct processes *processes);

/* Once, after sideband_absorb() has seen every record, and before any look-up. */
void processes_replay(struct processes *processes);

/* The record's place on the time line that mappings use. */
static inline uint64_t processes_time_of(const struct processes *processes,
					 const struct record *record, const struct trailer *trailer)
{
	return processes->timed ? MIN(trailer->time, TIME_FINAL) : record->number;
}

/* What one process could see at one time. */
struct viewpoint {
	struct space *user;
	const struct process *process; /* NULL if no record describes it */
	uint64_t time;
	uint64_t from_time; /* `user` is the process's space from this time until the next */
	uint64_t until_time;
	uint32_t pid;
};

struct viewpoint processes_viewpoint(const struct processes *processes, uint32_t pid,
				     uint64_t time);

/* Of a sample. One that has no usable time sees its process's final mappings. */
static inline uint64_t processes_sample_time(const struct processes *processes,
					     const struct pv_sample *sample, uint64_t record_number)
{
	const bool usable = sample->time && sample->time < NEGATIVE_TIME &&
			    !(sample->operation && sample->operation->time_wrapped);

	/* perf stamps what it decodes from trace with the time of some nearby record. */
	if (sample->event->decoded || (processes->timed && !usable))
		return TIME_FINAL;
	return processes->timed ? sample->time : record_number;
}

/* Of the process that the thread belonged to at that time. */
struct viewpoint processes_thread_viewpoint(const struct processes *processes, uint32_t tid,
					    uint64_t time);

#define TOP_HALF (UINT64_C(1) << 63)

/* Executable memory at an address, if there is any, and how far the same answer holds. */
struct mapped_range {
	uint64_t start;
	uint64_t size;
	const struct pv_mapping *mapping;
	bool kernel;
};

/* What processes_find_range() does unless the address is a process's own code. */
struct mapped_range processes_search_range(const struct processes *processes,
					   const struct viewpoint *viewpoint, uint64_t address,
					   bool kernel_mode);

/* `kernel_mode` decides where the kernel and the process both have the address, as on s390. */
static inline __attribute__((always_inline)) struct mapped_range
processes_find_range(const struct processes *processes, const struct viewpoint *viewpoint,
		     uint64_t address, bool kernel_mode)
{
	if (!kernel_mode && address < TOP_HALF) {
		const struct space_range *range =
			space_find(viewpoint->user, address, viewpoint->time);

		if (range->mapping && range->mapping->image)
			return (struct mapped_range){ range->start, range->end - range->start,
						      range->mapping, false };
	}
	return processes_search_range(processes, viewpoint, address, kernel_mode);
}

/* Whether other code lay at the address in this process at some time after `from_time`. */
bool processes_code_changed(const struct processes *processes, uint32_t pid,
			    const struct pv_mapping *mapping, uint64_t address, uint64_t from_time);

#endif
