/* A JIT compiler writes its map in its own /tmp, under the process id that it knows. */
#include "binary/replaced.h"
#include "binary/symbol_file.h"
#include "collect/live_process.h"
#include "process/perf_map.h"

/* A file's times and a process's start are both rounded to clock ticks. */
#define CLOCK_SLACK_USEC (20 * G_TIME_SPAN_MILLISECOND)

/* NULL if the map is that process's. /tmp is shared, and outlasts the processes. */
static const char *fault_in(const struct survey *survey, const struct live_process *live, int fd)
{
	const bool running = live->liveness == LIVENESS_RUNNING;
	struct stat status;

	if (fd == -ENOENT)
		return running ? "its process has written none" : live_process_obstacle(live);
	if (fd < 0 || fstat(fd, &status) < 0)
		return symbol_file_error(fd < 0 ? fd : -errno);
	if (status.st_size > (off_t)SYMBOL_FILE_LIMIT_MIB << 20)
		return symbol_file_error(-EFBIG);
	if (status.st_nlink != 1)
		return "it is a link to another file";
	/* A server may open its map before it gives up being the superuser. */
	if (running && status.st_uid != live->uid && status.st_uid != 0)
		return "it belongs to another user than its process";
	if (running ? modified_usec(&status) + CLOCK_SLACK_USEC < live->start_usec
		    : file_predates_recording(survey->images, fd))
		return running ? "it is older than its process" : live_process_obstacle(live);
	return NULL;
}

static bool was_saved_before(const struct survey *survey, const char *name)
{
	AUTO_FD fd = survey_open_under(survey, SURVEY_MAPS, name);

	return fd >= 0 && survey->plan->continued;
}

static void survey_perf_map(struct survey *survey, const struct process *process, bool needed)
{
	g_autofree char *pid = g_strdup_printf("%u", process->pid);
	g_autofree char *name = g_strdup_printf("perf-%s.map", pid);
	const struct live_process *live = live_process_of(survey, process);
	const bool running = live->liveness == LIVENESS_RUNNING;
	const bool may_be_on_host =
		live->liveness == LIVENESS_ENDED && survey->images->recorded_here;
	g_autofree char *source = g_strdup_printf("%s/root/tmp/perf-%u.map", running ? pid : "self",
						  running ? live->own_pid : process->pid);

	if (g_hash_table_contains(survey->planned, name))
		return;

	AUTO_FD fd = running || may_be_on_host ? survey_open(survey, source) : -ENOENT;
	const char *fault = fault_in(survey, live, fd);

	if (!fault)
		plan_add_item(survey->plan, (struct plan_item){ ITEM_PERF_MAP, name, pid, source,
								item_version(ITEM_PERF_MAP, fd) });
	else if (needed && !was_saved_before(survey, name))
		plan_add_gap(survey->plan, name, fault);
	/* A later process with the same id may still have one. */
	if (!fault || live->liveness != LIVENESS_REPLACED)
		g_hash_table_add(survey->planned, g_steal_pointer(&name));
}

void survey_perf_maps(struct survey *survey, const struct sampled_image *sampled)
{
	FOR_EACH_IN_ARRAY (const struct sighting, sighting, sampled->sightings) {
		/* A child that inherited the code is named by its parent's map. */
		const struct pv_mapping *mapping = sighting->mapping;
		const struct process *maker =
			process_table_find(&survey->processes->table, mapping->pid, mapping->time)
				.process;

		if (maker)
			survey_perf_map(survey, maker, sampled->addresses > 0);
	}
}
