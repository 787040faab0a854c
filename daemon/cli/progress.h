/* Tells on stderr how far long work has come: in place on a terminal, else a line now and then. */
#ifndef PERFVET_CLI_PROGRESS_H
#define PERFVET_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
	bool terminal;
	bool showing;
	int64_t next_usec;
};

void progress_init(struct progress *progress);

/* `path` is the recording after `done` others, of `total`. Quick work prints nothing. */
void progress_show(struct progress *progress, const char *path, double fraction, size_t done,
		   size_t total);

/* Call it before printing anything else. */
void progress_clear(struct progress *progress);

#endif
