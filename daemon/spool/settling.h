/* The daemon's wait for a file to stop changing. */
#ifndef PERFVET_SPOOL_SETTLING_H
#define PERFVET_SPOOL_SETTLING_H

#include "config/settings.h"
#include "input/input.h"
#include "spool/queue.h"

/* What the way in which a file arrived says about whether its sender has finished. */
enum arrival {
	ARRIVAL_FRESH, /* it changed a moment ago, or is still open for writing */
	ARRIVAL_RENAMED, /* it was put in place by a rename */
	ARRIVAL_SETTLED, /* it has stayed the same for settle_time */
};

/* `input` is NULL if the file could not be opened. */
enum arrival settling_arrival(const struct settings *settings, const struct queued_file *waiting,
			      const struct input *input, uint64_t now_usec);

/* When to look again at a file that was not ready. */
uint64_t settling_next_look(const struct settings *settings, const struct queued_file *waiting,
			    uint64_t now_usec);

#endif
