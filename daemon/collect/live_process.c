#include "collect/live_process.h"

#include <inttypes.h>
#include <time.h>

/* Counted from the state, which follows the name in /proc/PID/stat. */
#define START_TIME_FIELD 19

void live_process_free(void *live)
{
	if (live)
		g_free(((struct live_process *)live)->maps);
	g_free(live);
}

static char *read_description(const struct survey *survey, uint32_t pid, const char *file)
{
	g_autofree char *name = g_strdup_printf("%u/%s", pid, file);

	return survey_read(survey, name, NULL);
}

static int64_t start_usec_of(const char *stat)
{
	const char *name_end = strrchr(stat, ')');
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 1 : "", " ", -1);
	struct timespec uptime;

	if (g_strv_length(fields) <= START_TIME_FIELD + 1 || clock_gettime(CLOCK_BOOTTIME, &uptime))
		return INT64_MAX;
	return g_get_real_time() - uptime.tv_sec * G_USEC_PER_SEC - uptime.tv_nsec / 1000 +
	       g_ascii_strtoll(fields[START_TIME_FIELD + 1], NULL, 10) * G_USEC_PER_SEC /
		       sysconf(_SC_CLK_TCK);
}

/* The last number on that line of /proc/PID/status. The kernel escapes a newline in the name. */
static uint32_t last_number(const char *status, const char *label, uint32_t otherwise)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? (uint32_t)g_ascii_strtoull(tab, NULL, 10) : otherwise;
}

/* The kernel draws the vDSO's address anew at each exec. */
static bool has_recorded_vdso(const struct process *process, const char *maps)
{
	const struct pv_mapping *vdso = space_vdso(process->space);
	g_autofree char *line =
		vdso ? g_strdup_printf("\n%08" PRIx64 "-%08" PRIx64 " ", vdso->start, vdso->end)
		     : NULL;

	return !vdso || strstr(maps, line);
}

static enum liveness look_at(const struct survey *survey, const struct process *process,
			     struct live_process *live)
{
	const uint32_t pid = process->pid;
	struct stat recording;

	if (process_table_find(&survey->processes->table, pid, TIME_FINAL).process != process)
		return LIVENESS_REPLACED;

	live->maps = read_description(survey, pid, "maps");
	if (!live->maps && (errno == EACCES || errno == EPERM))
		return LIVENESS_FORBIDDEN;
	if (!live->maps || !*live->maps)
		return LIVENESS_ENDED;

	g_autofree char *stat = read_description(survey, pid, "stat");
	g_autofree char *status = read_description(survey, pid, "status");

	if (!stat || !status)
		return LIVENESS_ENDED;

	live->start_usec = start_usec_of(stat);
	live->own_pid = last_number(status, "\nNStgid:", pid);
	live->uid = last_number(status, "\nUid:", 0);
	if (fstat(survey->images->perfdata->files->data_fd, &recording) < 0 ||
	    live->start_usec > modified_usec(&recording) || !has_recorded_vdso(process, live->maps))
		return LIVENESS_REPLACED;
	return LIVENESS_RUNNING;
}

const struct live_process *live_process_of(struct survey *survey, const struct process *process)
{
	static const struct live_process absent = { .liveness = LIVENESS_ENDED };
	const struct perfdata *perfdata = survey->images->perfdata;

	/* A recording that was cut short names no host. */
	if (!process || (perfdata->host && !survey->images->recorded_here))
		return &absent;

	struct live_process *live = g_hash_table_lookup(survey->live_processes, process);

	if (!live) {
		live = g_new0(struct live_process, 1);
		live->liveness = look_at(survey, process, live);
		g_hash_table_insert(survey->live_processes, (void *)process, live);
	}
	return live;
}

char *live_process_range_at(const struct live_process *live, uint64_t address)
{
	for (const char *line = live->maps; line && *line; line = strchr(line + 1, '\n')) {
		char *rest;
		const uint64_t start = g_ascii_strtoull(line, &rest, 16);
		const uint64_t end = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 16) : 0;

		if (start <= address && address < end)
			return g_strdup_printf("%" PRIx64 "-%" PRIx64, start, end);
	}
	return NULL;
}

const char *live_process_obstacle(const struct live_process *live)
{
	return live->liveness == LIVENESS_FORBIDDEN ? "only root may look into its process"
						    : "its process has ended";
}
