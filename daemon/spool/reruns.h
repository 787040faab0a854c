/* Only a worker's result tells which builds and maps a recording needs, so it may run again. */
#ifndef PERFVET_SPOOL_RERUNS_H
#define PERFVET_SPOOL_RERUNS_H

#include "spool/archives.h"

/* What the runs of one attempt have learnt. */
struct reruns {
	struct archive_loans loans;
	GArray *foreign_map_pids; /* uint32_t */
	unsigned count;
};

void reruns_init(struct reruns *reruns);
void reruns_done(struct reruns *reruns);

/*
 * Whether a result that would otherwise stand calls for another run. If so, `input` is told what
 * that run is to use, and borrows it. `complete` is the verdict's.
 */
bool reruns_prepare(struct reruns *reruns, struct context *context,
		    const struct spool_settings *spool, const struct row *recording,
		    const struct result *result, bool complete, struct input *input);

#endif
