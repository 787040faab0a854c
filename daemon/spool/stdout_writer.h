/* Writes the daemon's verdicts to standard output without ever waiting for the reader. */
#ifndef PERFVET_SPOOL_STDOUT_WRITER_H
#define PERFVET_SPOOL_STDOUT_WRITER_H

#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed. */
struct stdout_writer {
	char *text; /* the verdict that is being written, from malloc(), or NULL */
	size_t size;
	size_t written;
	bool undisturbed; /* nothing has failed since the last whole verdict */
	off_t file_size; /* when a write to a regular file last failed */
};

void stdout_writer_done(struct stdout_writer *writer);

/* Returns 0 once all of the text is out. After -EAGAIN or another error, call it again later. */
int stdout_writer_flush(struct stdout_writer *writer);

#endif
