/* Whether a recorded process still runs, as /proc tells it. Process ids are used again. */
#ifndef PERFVET_COLLECT_LIVE_PROCESS_H
#define PERFVET_COLLECT_LIVE_PROCESS_H

#include "collect/survey_private.h"

enum liveness {
	LIVENESS_RUNNING,
	LIVENESS_ENDED,
	LIVENESS_REPLACED, /* its id now belongs to another process, or to another program */
	LIVENESS_FORBIDDEN,
};

struct live_process {
	enum liveness liveness;
	/* The rest is known if it is running. */
	char *maps; /* the text of /proc/PID/maps */
	int64_t start_usec; /* on the clock of files' times */
	uint32_t own_pid; /* in its innermost PID namespace */
	uid_t uid;
};

/* Never NULL. It lives as long as the survey. */
const struct live_process *live_process_of(struct survey *survey, const struct process *process);
void live_process_free(void *live);

/* What it has mapped at the address now, as named in map_files; or NULL. Free it. */
char *live_process_range_at(const struct live_process *live, uint64_t address);

/* Why it cannot be looked into, as a clause about "its process". */
const char *live_process_obstacle(const struct live_process *live);

static inline int64_t modified_usec(const struct stat *status)
{
	return status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
}

#endif
