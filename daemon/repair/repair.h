/* Writes a repaired copy of one recording. It parses untrusted bytes, so only workers call it. */
#ifndef PERFVET_REPAIR_REPAIR_H
#define PERFVET_REPAIR_REPAIR_H

#include "perfdata/files.h"
#include "repair/log.h"

struct repair_job {
	struct recording_files files;
	const int *output_fds; /* empty files: one for files.data_fd, then one for each part */
};

/* Never NULL; the caller frees it. If it has an error, the outputs are to be thrown away. */
struct repair_log *repair_run(const struct repair_job *job);

#endif
